// Getting between a loaded library and those who call it, and between it and the C library. For
// Linux with glibc. Failures are os::Error.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace clkiln::os {

struct Function {
  std::string name;
  void* address = nullptr;
};

/// A loaded library, which from now on stays loaded.
class PinnedLibrary {
 public:
  /// Those whose file's name starts with `prefix`. Waits for one that another thread is loading.
  static std::vector<PinnedLibrary> named(std::string_view prefix);

  [[nodiscard]] const Path& path() const { return path_; }
  bool operator==(const PinnedLibrary& other) const { return handle_ == other.handle_; }

  /// Those that it defines, at the addresses that a lookup gives now.
  [[nodiscard]] std::vector<Function> functions() const;

  struct Redirect {
    void* from;
    void* to;
  };
  /// Every later lookup or link of these functions of its own gets the other address, and so does
  /// every library that has linked already. They are changed in the order given. Several threads
  /// may make the same call at once.
  void redirect(const std::vector<Redirect>& redirects) const;

  /// Has it call these in place of the functions of their names that it imports.
  void replace_imports(const std::vector<Function>& functions) const;

 private:
  PinnedLibrary(Path path, void* handle) : path_(std::move(path)), handle_(handle) {}

  Path path_;
  void* handle_;
};

/// Is told what an observed library asks of the system, perhaps by several threads at once.
class Observer {
 public:
  virtual ~Observer() = default;

  /// It has tried to open `path` for reading, and has read nothing yet. `id` is of what it got.
  virtual void opened(const char* path, std::optional<FileInfo::Id> id) noexcept = 0;
  /// It has tried that, and the cause of its failure is not that nothing is there.
  virtual void failed_to_open(const char* path) noexcept = 0;
  /// It has asked what lies at `path`, and that is no folder.
  virtual void found(const char* path, FileInfo::Id id, bool is_regular) noexcept = 0;
  /// Any other use of a file that may matter: "writing", "listing", "starting".
  virtual void used(const char* activity, const char* path) noexcept = 0;
  virtual void read_variable() noexcept = 0;
};

/// While it lives, the observer hears of this thread's calls, and of those of the threads that the
/// library starts from it.
class ObserverScope {
 public:
  explicit ObserverScope(std::shared_ptr<Observer> observer);
  ObserverScope(const ObserverScope&) = delete;
  ObserverScope& operator=(const ObserverScope&) = delete;
  ~ObserverScope();

  /// The calling thread's; null if it has none.
  static Observer* current();

 private:
  std::shared_ptr<Observer> observer_;
  const ObserverScope* outer_;

  friend struct ThreadStart;
};

/// Makes it an observed library. `note_variable` hears of each variable that it reads, on any
/// thread; `value` is null if that is not set. Every call must name the same function.
void observe(const PinnedLibrary& library,
             void (*note_variable)(const char* name, const char* value) noexcept);

}  // namespace clkiln::os

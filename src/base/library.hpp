// Shared libraries: loading them, and telling one build of them from another.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clkiln::base {

/// A library that stays loaded for the life of the process.
class Library {
 public:
  /// Throws std::runtime_error with the dynamic linker's reason.
  explicit Library(const std::string& name);

  /// Null if there is no such symbol.
  [[nodiscard]] void* symbol(const char* name) const;

  template <class Function>
  void bind(Function& function, const char* name) const {
    function = reinterpret_cast<Function>(symbol(name));
  }

 private:
  void* handle_;
};

/// The path of the loaded library or program that holds `address`; empty if none does.
std::string library_holding(const void* address);

/// What the dynamic linker knows of a library, read from memory: its file may have been replaced.
struct LoadedLibrary {
  std::string path;
  std::string soname;
  std::string build_id;
  std::vector<std::string> needed;
};

/// The libraries of this process, as they were when the object was made.
class LoadedLibraries {
 public:
  LoadedLibraries();

  /// The paths of all that `path`, itself loaded, links against at any depth.
  [[nodiscard]] std::vector<std::string> dependencies_of(const std::string& path) const;

  /// The paths of those that link against `name` themselves. The program is not among them.
  [[nodiscard]] std::vector<std::string> users_of(std::string_view name) const;

  /// Bytes that change whenever the file is rebuilt: a library's build id, taken from memory if it
  /// is loaded; else the size and a digest of the ELF tables and of blocks spread over the file,
  /// since reading all of a large driver takes as long as a compile. Empty if there is no such
  /// file.
  [[nodiscard]] std::string fingerprint_of(const std::string& path) const;

 private:
  std::vector<LoadedLibrary> libraries_;
};

/// Whether the file is ELF and holds all that its tables describe.
bool is_whole_elf(const std::string& path);

}  // namespace clkiln::base

// Shared libraries: loading them, and telling one build of them from another.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace clkiln::os {

/// A library that stays loaded for the life of the process.
class Library {
 public:
  /// Throws base::Error with the dynamic linker's reason.
  explicit Library(const Path& name);
  /// For the helper and the shim. Nothing if it cannot be loaded.
  static std::optional<Library> try_load(const Path& name);

  /// Those that are loaded already and have a function of this name, perhaps through a library that
  /// they link against: first the program, then the others in the order of their loading.
  static std::vector<Library> with_function(const char* name);

  /// Null if there is no such symbol.
  [[nodiscard]] void* symbol(const char* name) const;

  template <class Function>
  void bind(Function& function, const char* name) const {
    function = reinterpret_cast<Function>(symbol(name));
  }

 private:
  explicit Library(void* handle) : handle_(handle) {}

  void* handle_;
};

/// The path of the loaded library or program that holds `address`; empty if none does.
Path library_holding(const void* address);

/// Whether there is memory at `address`.
bool is_mapped(const void* address);
/// For where an address may lead nowhere: fewer bytes, or none, where they cannot be read.
std::string read_own_memory(std::uintptr_t address, std::size_t size);

/// What the dynamic linker knows of a library, read from memory: its file may have been replaced.
struct LoadedLibrary {
  Path path;
  std::string soname;
  std::string build_id;
  std::vector<std::string> needed;
  std::string rpath;  ///< As it is written in the library, as is `runpath`.
  std::string runpath;
};

/// The libraries of this process, as they were when the object was made.
class LoadedLibraries {
 public:
  LoadedLibraries();

  [[nodiscard]] const std::vector<LoadedLibrary>& all() const { return libraries_; }

  /// The paths of all that `path`, itself loaded, links against at any depth.
  [[nodiscard]] std::vector<Path> dependencies_of(const Path& path) const;

  /// The first whose file's name starts with `prefix` once symlinks are resolved; empty if none.
  [[nodiscard]] Path first_named(std::string_view prefix) const;

  /// The names that a library links against itself, whether it is loaded or not.
  [[nodiscard]] std::vector<std::string> needed_by(const Path& path) const;

  /// What the linker would give the first of `users` for `name`; empty if nothing. The others are
  /// the libraries that have brought that one in.
  [[nodiscard]] Path find(std::string_view name, std::vector<Path> users) const;

  /// The paths of those that link against `name` themselves. The program is not among them.
  [[nodiscard]] std::vector<Path> users_of(std::string_view name) const;

  /// Bytes that change whenever the file is rebuilt: a library's build id, taken from memory if it
  /// is loaded; else the size and a digest of the ELF tables and of blocks spread over the file,
  /// since reading all of a large driver takes as long as a compile. Empty if there is no such
  /// file.
  [[nodiscard]] std::string fingerprint_of(const Path& path) const;

 private:
  [[nodiscard]] const LoadedLibrary* named(std::string_view name) const;

  std::vector<LoadedLibrary> libraries_;
};

/// Whether the file is a library that holds all that its tables describe.
bool is_whole_library(const Path& path);

/// What a program or library asks of the dynamic linker.
struct Linkage {
  std::vector<std::string> needed;
  std::vector<Path> rpath;    ///< Folders searched before LD_LIBRARY_PATH.
  std::vector<Path> runpath;  ///< Folders searched after it.
};

/// Read from the file, without loading it. Empty for a script, for a file that cannot be read, and
/// for another machine's code.
Linkage linkage_of(const Path& path);

/// The files that the linker would try for `name` on behalf of `linkage`, in its order. Each exists
/// and holds code for this machine.
std::vector<Path> library_candidates(std::string_view name, const Linkage& linkage);

/// The bytes of a library for this machine that loads and has this symbol, but holds no code.
std::string placeholder_library(std::string_view symbol);

}  // namespace clkiln::os

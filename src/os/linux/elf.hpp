#pragma once

#include <elf.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"
#include "os/module.hpp"

namespace clkiln::os {

/// An ELF file for this machine. A table that lies past the end of the file comes back short.
class ElfFile {
 public:
  /// Nothing for any other file, and for one that is absent. Throws Error.
  static std::optional<ElfFile> open(const Path& path);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] const ElfW(Ehdr) & header() const { return header_; }
  [[nodiscard]] std::vector<ElfW(Phdr)> segments() const {
    return table<ElfW(Phdr)>(header_.e_phoff, header_.e_phnum);
  }

  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t size) const;
  [[nodiscard]] std::string build_id() const;
  /// As the linker would know it once it is loaded.
  [[nodiscard]] LoadedLibrary describe() const;

  template <class T>
  [[nodiscard]] std::vector<T> table(std::uint64_t offset, std::size_t count) const {
    constexpr std::size_t kLargestTable = std::size_t{16} << 20;
    const std::string bytes =
        read_at(offset, std::min(count, kLargestTable / sizeof(T)) * sizeof(T));
    std::vector<T> items(bytes.size() / sizeof(T));
    if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(T));
    return items;
  }

 private:
  Path path_;
  File file_;
  std::uint64_t size_ = 0;
  ElfW(Ehdr) header_{};
};

/// The build id in a segment of notes; empty if there is none.
std::string build_id_in(std::string_view notes, std::size_t alignment);

/// Where in `library` the name that a tag points to belongs; null for any other kind of tag.
std::string* place_of_name(LoadedLibrary& library, const ElfW(Dyn) & tag);

/// The folders that the RPATH and RUNPATH of `file` name.
Linkage search_paths(std::string_view rpath, std::string_view runpath, const Path& file);

/// The first of `library_candidates` for this process: the linker took LD_LIBRARY_PATH when it
/// started, and ignores what the program has made of it since. Empty if there is none.
Path find_own_library(std::string_view name, const Linkage& linkage);

}  // namespace clkiln::os

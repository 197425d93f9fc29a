#include "os/module.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>

#include "base/path.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "os/linux/elf.hpp"

namespace clkiln::os {
namespace {

constexpr std::size_t kMaxLinkerCache = std::size_t{16} << 20;

bool holds_native_code(const Path& path) {
  return base::default_on<Error>([&] { return ElfFile::open(path).has_value(); });
}

std::vector<Path> expand_folders(std::string_view list, const Path& file) {
  std::vector<Path> folders;
  for (const std::string_view item : base::split(list, ":")) {
    std::string folder(item);
    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(token))
        folder.replace(0, token.size(), base::parent_of(real_path(file)).string());
    }
    folders.emplace_back(folder);
  }
  return folders;
}

/// The paths that ldconfig has recorded for `name`, in the linker's order.
std::vector<Path> paths_in_linker_cache(std::string_view name) {
  constexpr std::string_view kMagic = "glibc-ld.so.cache1.1";
  constexpr std::size_t kHeaderSize = 48;
  struct Record {
    std::uint32_t flags, name, path, unused;
    std::uint64_t hardware;
  };
  const std::string file = read_if_readable("/etc/ld.so.cache", kMaxLinkerCache);
  // A table in an older format may come first.
  const std::string_view cache =
      std::string_view(file).substr(std::min(file.find(kMagic), file.size()));
  if (cache.size() < kHeaderSize) return {};
  std::uint32_t count = 0;
  std::memcpy(&count, cache.data() + kMagic.size(), sizeof count);
  const auto text_at = [&](std::size_t offset) {
    return offset < cache.size() ? std::string_view(cache.data() + offset) : std::string_view();
  };
  std::vector<Path> paths;
  const std::size_t room = (cache.size() - kHeaderSize) / sizeof(Record);
  for (std::size_t i = 0; i < std::min<std::size_t>(count, room); ++i) {
    Record record{};
    std::memcpy(&record, cache.data() + kHeaderSize + i * sizeof record, sizeof record);
    if (text_at(record.name) == name) paths.emplace_back(text_at(record.path));
  }
  return paths;
}

/// Where the linker looks, in its order.
std::vector<Path> paths_to_try(std::string_view library_path, std::string_view name,
                               const Linkage& linkage) {
  std::vector<Path> paths;
  const auto add_in = [&](const auto& folders) {
    for (const auto& folder : folders) paths.push_back(Path(folder) / name);
  };
  add_in(linkage.rpath);
  add_in(base::split(library_path, ":;"));
  add_in(linkage.runpath);
  std::ranges::move(paths_in_linker_cache(name), std::back_inserter(paths));
  // The linker's built-in folders, of which the C library's own is the first.
  const Path system = base::parent_of(library_holding(reinterpret_cast<void*>(&dl_iterate_phdr)));
  add_in(std::vector<Path>{system, "/usr/lib64", "/usr/lib"});
  return paths;
}

}  // namespace

Linkage search_paths(std::string_view rpath, std::string_view runpath, const Path& file) {
  // The linker ignores an RPATH beside a RUNPATH.
  if (runpath.empty()) return {.rpath = expand_folders(rpath, file)};
  return {.runpath = expand_folders(runpath, file)};
}

Linkage linkage_of(const Path& path) {
  return base::default_on<Error>([&]() -> Linkage {
    const auto elf = ElfFile::open(path);
    if (!elf) return {};
    LoadedLibrary library = elf->describe();
    Linkage linkage = search_paths(library.rpath, library.runpath, path);
    linkage.needed = std::move(library.needed);
    return linkage;
  });
}

std::vector<Path> library_candidates(std::string_view name, const Linkage& linkage) {
  std::vector<Path> paths =
      paths_to_try(get_variable("LD_LIBRARY_PATH").value_or(""), name, linkage);
  std::erase_if(paths, std::not_fn(holds_native_code));
  return paths;
}

Path find_own_library(std::string_view name, const Linkage& linkage) {
  const std::string variable = "LD_LIBRARY_PATH";
  std::string library_path = get_variable(variable).value_or("");
  if (const std::optional<Environment>& first = first_environment())
    library_path = first->contains(variable) ? first->at(variable) : "";
  const std::vector<Path> paths = paths_to_try(library_path, name, linkage);
  const auto found = std::ranges::find_if(paths, holds_native_code);
  return found != paths.end() ? *found : Path();
}

}  // namespace clkiln::os

#include "opencl/drivers/pocl/unpack.hpp"

#include <limits>

#include "os/file.hpp"

namespace clkiln::pocl {
namespace {

/// With plenty left for the driver's own compiles. Each library has a folder to itself.
bool has_room(const base::Path& cache, const FolderBinary::Libraries& libraries) {
  constexpr std::uint64_t kSpareBytes = std::uint64_t{8} << 20;
  constexpr std::uint64_t kSpareFiles = 256;
  constexpr std::uint64_t kBlock = 4096;
  constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t bytes = 0;
  for (const auto& [name, content] : libraries) bytes += content.size() + 2 * kBlock;
  return os::free_bytes(cache).value_or(kUnlimited) >= 2 * bytes + kSpareBytes &&
         os::free_files(cache).value_or(kUnlimited) >= 4 * libraries.size() + kSpareFiles;
}

}  // namespace

bool unpack_ahead(FolderBinary& binary, const cl::Quirks& quirks) {
  // With its cache off, the driver makes the folder anew for each load, so a few must do.
  constexpr std::size_t kMostWithCacheOff = 16;
  const base::Path cache = cl::own_cache_folder(quirks);
  const base::Path folder = cache / binary.folder();
  const bool is_off = cl::own_cache_is_off(quirks);
  FolderBinary::Libraries missing = binary.specialized_libraries();
  // Nothing is synced, so after a crash of the machine a file may be there and not be whole.
  const auto is_in_place = [&](std::string_view name, std::string_view content) {
    return !is_off && os::read_if_readable(folder / name, content.size()) == content;
  };
  std::erase_if(missing, [&](const auto& each) { return is_in_place(each.first, each.second); });
  base::error_from<os::Error>([&] {
    if (!is_off && !is_in_place(kBitcodeFile, binary.bitcode()))
      os::write_file(folder / kBitcodeFile, binary.bitcode());
    if (missing.empty() || !has_room(cache, missing)) return;
    for (std::size_t done = 0; !missing.empty(); missing.erase(missing.begin())) {
      const auto& [name, content] = *missing.begin();
      if (!is_off) os::write_file(folder / name, content, folder);
      if (is_off && ++done > kMostWithCacheOff) break;
    }
  });
  std::set<std::string> names;
  for (const auto& [name, content] : missing) names.emplace(name);
  binary.remove(names);
  return names.empty();
}

}  // namespace clkiln::pocl

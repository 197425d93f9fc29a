#include "opencl/drivers/pocl/unpack.hpp"

#include <limits>

#include "base/error.hpp"
#include "os/file.hpp"

namespace clkiln::pocl {
namespace {

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

/// With plenty left for the driver's own compiles. Each library has a folder to itself.
bool has_room(const base::Path& cache, const FolderBinary::Libraries& libraries) {
  constexpr std::uint64_t kSpareBytes = std::uint64_t{8} << 20;
  constexpr std::uint64_t kSpareFiles = 256;
  constexpr std::uint64_t kBlock = 4096;
  std::uint64_t bytes = 0;
  for (const auto& [name, content] : libraries) bytes += content.size() + 2 * kBlock;
  return os::free_bytes(cache).value_or(kUnlimited) >= 2 * bytes + kSpareBytes &&
         os::free_files(cache).value_or(kUnlimited) >= 4 * libraries.size() + kSpareFiles;
}

/// Nothing is synced, so after a crash of the machine a file may be there and not be whole. The
/// driver would use that one, so it goes.
bool keep_if_whole(const base::Path& path, std::string_view content) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return false;
  if (os::read_if_readable(path, content.size()) == content) return true;
  os::remove_file(path);
  return false;
}

/// These give the libraries that the driver must do without.
FolderBinary::Libraries write_into_folder(const FolderBinary& binary, const base::Path& cache) {
  const base::Path folder = cache / binary.folder();
  if (!keep_if_whole(folder / kBitcodeFile, binary.bitcode()))
    os::write_file(folder / kBitcodeFile, binary.bitcode());
  FolderBinary::Libraries missing = binary.libraries();
  std::erase_if(missing,
                [&](const auto& each) { return keep_if_whole(folder / each.first, each.second); });
  if (missing.empty() || !has_room(cache, missing)) return missing;
  base::error_from<os::Error>([&] {
    for (; !missing.empty(); missing.erase(missing.begin()))
      os::write_file(folder / missing.begin()->first, missing.begin()->second, folder);
  });
  return missing;
}

/// With its cache off, the driver makes the folder anew for each load, so a few must do.
FolderBinary::Libraries leave_to_driver(const FolderBinary& binary, const base::Path& cache) {
  constexpr std::size_t kMostShapes = 16;
  FolderBinary::Libraries missing = binary.libraries();
  if (os::free_bytes(cache).value_or(kUnlimited) < 2 * binary.bitcode().size())
    throw base::Error(base::concat("the driver's folder ", cache, " has no room for the program"));
  if (!has_room(cache, missing)) return missing;
  std::size_t shapes = 0;
  std::erase_if(
      missing, [&](const auto& each) { return is_generic(each.first) || ++shapes <= kMostShapes; });
  return missing;
}

}  // namespace

bool unpack_ahead(FolderBinary& binary, const cl::Quirks& quirks) {
  if (binary.bitcode().empty()) return true;
  const auto unpack = cl::own_cache_is_off(quirks) ? leave_to_driver : write_into_folder;
  std::set<std::string> names;
  for (const auto& [name, content] : unpack(binary, cl::own_cache_folder(quirks)))
    names.emplace(name);
  binary.remove(names);
  return names.empty();
}

std::string folder_for(const store::Entry& entry, std::string_view own_folder) {
  store::Supplement all;
  all.add_source(entry.signature);
  bool is_untrusted = store::is_untrusted(entry);
  if (entry.supplement) {
    all.add_source(entry.supplement->signature);
    all.sources.insert(entry.supplement->sources.begin(), entry.supplement->sources.end());
    is_untrusted = is_untrusted || store::is_untrusted(*entry.supplement);
  }
  if (all.sources.empty() && !is_untrusted) return std::string(own_folder);
  base::Writer writer;
  writer.text(own_folder).number(is_untrusted ? 1 : 0);
  for (const base::Digest& signer : all.sources) writer.digest(signer);
  return folder_name_from(base::digest_of(writer.bytes()));
}

}  // namespace clkiln::pocl

#include "opencl/cl/driver.hpp"

#include <algorithm>
#include <map>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "os/file.hpp"

namespace clkiln::cl {
namespace {

std::vector<std::string> sorted_names_in(const base::Path& folder) {
  std::vector<std::string> names = os::list_folder(folder);
  std::ranges::sort(names);
  return names;
}

/// Of all its bytes, since people do edit these headers. A digest of a megabyte would double the
/// cost of a process's first hit.
std::string checksum_of_file(const base::Path& path) {
  constexpr std::size_t kPiece = 32 << 10;
  const os::File file = os::File::open(path, os::File::Access::kRead);
  base::Writer sums;
  for (std::uint64_t at = 0; file; at += kPiece) {
    const std::string piece = file.read_at(at, kPiece);
    sums.number(base::checksum(piece));
    if (piece.size() < kPiece) break;
  }
  return std::to_string(base::checksum(sums.bytes()));
}

/// Those that hold a folder for each version: beside Clang's library, or where Debian has it for
/// this LLVM, since Clang may be linked into the driver's compiler.
std::vector<base::Path> clang_folders_of(const base::Path& compiler) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string name = base::file_name_of(compiler);
  const base::Path folder = base::parent_of(os::real_path(compiler));
  if (name.starts_with("libclang")) return {folder / "clang"};
  const std::size_t at = name.find_first_of(kDigits);
  if (!name.starts_with("libLLVM") || at == std::string::npos) return {};
  const std::string version = name.substr(at, name.find_first_not_of(kDigits, at) - at);
  return {folder / base::concat("../llvm-", version, "/lib/clang")};
}

void add_clangs_headers(const base::Path& versions, std::map<std::string, base::Path>& headers) {
  for (const char* name : {"opencl-c-base.h", "opencl-c.h"}) {
    if (headers.contains(name)) continue;
    for (const std::string& version : os::list_folder(versions)) {
      const base::Path path = versions / version / "include" / name;
      if (os::file_info(path)) headers.emplace(base::concat(version, "/include/", name), path);
    }
  }
}

}  // namespace

std::vector<DriverFile> builtin_files(const base::Path& library,
                                      const std::vector<base::Path>& compilers,
                                      const Quirks& quirks) {
  std::map<std::string, base::Path> headers;  // The driver's own copy comes before Clang's.
  base::Writer libraries;
  for (const std::string_view way : quirks.builtin_folders) {
    const base::Path folder = base::parent_of(os::real_path(library)) / way;
    for (const std::string& name : sorted_names_in(folder)) {
      if (name.ends_with(".bc"))  // Too large to read.
        libraries.text(name).number(os::file_info(folder / name).value_or(os::FileInfo{}).size);
    }
    for (const std::string& name : os::list_folder(folder / "include")) {
      if (name.ends_with(".h")) headers.emplace(name, folder / "include" / name);
    }
  }
  for (const base::Path& compiler : compilers) {
    if (!quirks.reads_clangs_headers) break;
    for (const base::Path& versions : clang_folders_of(compiler))
      add_clangs_headers(versions, headers);
  }

  std::vector<DriverFile> files;
  files.reserve(headers.size() + 1);
  for (const auto& [name, path] : headers) {
    const base::Time changed = os::file_info(path).value_or(os::FileInfo{}).changed;
    files.push_back({base::file_name_of(path), checksum_of_file(path), path, changed});
  }
  if (!libraries.bytes().empty())
    files.push_back({"built-in libraries", std::to_string(base::checksum(libraries.bytes()))});
  return files;
}

}  // namespace clkiln::cl

#include "opencl/scan/listings.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "opencl/scan/lexing.hpp"
#include "os/file.hpp"
#include "os/system.hpp"

namespace clkiln::scan {
namespace {

/// Whether every file system that finds this name would also list it, in one letter case or
/// another.
bool is_plain_name(std::string_view name) {
  const auto is_plain = [](char c) { return is_identifier_char(c) || c == '.' || c == '-'; };
  return !name.empty() && name.front() != '.' && name.back() != '.' &&
         std::ranges::all_of(name, is_plain);
}

}  // namespace

std::vector<bool> Listings::lacking(std::string_view name) {
  constexpr std::size_t kFewestFolders = 8;
  constexpr std::size_t kFewestNames = 16;
  const std::size_t start = name.rfind('/') + 1;
  if (os::kBackslashSeparates || folders_.size() < kFewestFolders || name.starts_with('/') ||
      !is_plain_name(name.substr(start)))
    return {};
  auto& [path, subfolder] = *subfolders_.try_emplace(std::string(name.substr(0, start))).first;
  if (subfolder.is_listed.empty()) {
    subfolder.asked.emplace(name);
    if (subfolder.asked.size() < kFewestNames) return {};
    list(path, subfolder);
  }
  std::vector<bool> lacks = subfolder.is_listed;
  const auto [first, last] = subfolder.files.equal_range(base::lower(name.substr(start)));
  for (auto file = first; file != last; ++file) lacks[file->second] = false;
  return lacks;
}

void Listings::list(const std::string& name, Subfolder& subfolder) const {
  for (std::size_t i = 0; i < folders_.size(); ++i) {
    // One may be searchable and not readable.
    subfolder.is_listed.push_back(!base::error_from<os::Error>([&] {
      for (const std::string& file : os::list_folder(folders_[i].front() / name / "."))
        subfolder.files.emplace(base::lower(file), i);
    }));
  }
}

}  // namespace clkiln::scan

#include "store/folder.hpp"

#include <system_error>

#include "base/file.hpp"
#include "base/lock.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace clkiln::store {
namespace {

/// Whether the folder exists. Throws if others could put code in it.
bool check_folder(const std::string& path, bool create) {
  std::optional<base::FileInfo> info = base::file_info(path);
  if (!info && create) {
    base::make_folders(path);
    info = base::file_info(path);
  }
  if (!info) return false;
  if (info->type != base::FileInfo::Type::kFolder) {
    throw std::runtime_error(path + " is not a folder; set dir to one");
  }
  if (!info->trusted()) {
    throw std::runtime_error(base::concat("other users can write to ", path,
                                          ", and could make this one run their code; set dir to a "
                                          "folder of your own, with mode 700"));
  }
  return true;
}

/// The names in `folder` that end in `suffix` and were last changed over an hour ago, as paths.
std::vector<std::string> stale_files(const std::string& folder, std::string_view suffix) {
  std::vector<std::string> paths;
  for (const std::string& name : base::list_folder(folder)) {
    const std::string path = base::join_path(folder, name);
    const auto info = name.ends_with(suffix) ? base::file_info(path) : std::nullopt;
    if (info && base::now() - info->modified > std::chrono::hours(1)) paths.push_back(path);
  }
  return paths;
}

}  // namespace

Folder::Folder(const std::string& dir, bool create) : root_(base::join_path(dir, "v1")) {
  if (dir.empty()) {
    problem_ = "there is no cache folder, because HOME is not set; set CLKILN_DIR";
    return;
  }
  try {
    if (!check_folder(dir, create) || !check_folder(root_, create)) return;
    access_ = base::can_write(root_) ? Access::kWrite : Access::kRead;
    if (!writable())
      problem_ = root_ + " is read-only; to store entries, set dir to another folder";
  } catch (const std::system_error& error) {
    problem_ = base::concat(error.what(), "; set dir to a folder that you can write to");
  } catch (const std::runtime_error& error) {
    problem_ = error.what();
  }
}

std::string Folder::path(std::string_view name) const {
  return base::join_path(root_, name);
}

std::string Folder::lock_path(std::string_view name) const {
  return base::concat(locks(), "/", name, ".lock");
}

void Folder::write(const std::string& path, std::string_view bytes) const {
  base::write_file(path, bytes, scratch());
}

void Folder::remove_litter() const {
  for (const std::string& path : stale_files(scratch(), ".tmp")) base::remove_tree(path);
  for (const std::string& path : stale_files(locks(), ".lock")) {
    const base::FileLock abandoned(path);  // Letting go of it removes the file.
  }
}

}  // namespace clkiln::store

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

/// As base::unique_id makes them. `dir` may hold the user's own files too.
bool is_temporary_name(std::string_view name) {
  constexpr std::size_t kDigits = 16;
  return name.find_first_not_of("0123456789abcdef") == kDigits && name.substr(kDigits) == ".tmp";
}

/// `crowded`: so many lie there that processes must keep dying, and an hour's worth is too much.
void remove_if_litter(const std::string& path, bool crowded) {
  using namespace std::chrono_literals;
  const std::optional<base::FileInfo> info = base::file_info(path);
  if (!info) return;
  const base::Duration age = std::chrono::abs(base::now() - info->modified);
  if (age < 1min) return;
  if (path.ends_with(".lock") && info->size == 0) {
    const base::FileLock abandoned(path);  // Letting go of it removes the file.
  } else if (path.ends_with(".lock.pid") || is_temporary_name(base::file_name_of(path))) {
    // A helper may work in a folder for long; a file is written at once.
    if (age > 1h || (crowded && info->type == base::FileInfo::Type::kFile)) base::remove_tree(path);
  }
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
  constexpr std::size_t kCrowd = 64;
  for (const std::string& folder : {scratch(), locks()}) {
    const std::vector<std::string> names = base::list_folder(folder);
    for (const std::string& name : names) {
      remove_if_litter(base::join_path(folder, name), names.size() > kCrowd);
    }
  }
}

}  // namespace clkiln::store

#include "core/store/folder.hpp"

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "os/lock.hpp"
#include "os/system.hpp"

namespace clkiln::store {
namespace {

/// Nothing if it does not exist. `advice` is for anything else in its place.
std::optional<os::FileInfo> find_folder(const base::Path& path, bool create, const char* advice) {
  std::optional<os::FileInfo> info = os::file_info(path);
  if (!info && create) {
    os::make_folders(path);
    info = os::file_info(path);
  }
  if (info && info->type != os::FileInfo::Type::kFolder) {
    throw base::Error(base::concat(path, " is not a folder"), advice);
  }
  return info;
}

/// False if even a new, private folder there counts as another's, or as open to all.
bool keeps_rights(const base::Path& folder) {
  return !base::default_on<os::Error>([&] {
    return !os::file_info(os::ScratchFolder(folder).path())
                .value_or(os::FileInfo{.trusted = true})
                .trusted;
  });
}

/// A run under sudo that keeps HOME leaves folders there that the user cannot write to.
base::Error with_owner_named(const base::Error& problem, const base::Path& root) {
  const std::string home = (os::home_folder() / "").string();
  base::Path taken;
  for (base::Path path = root; home.size() > 1 && path.string().starts_with(home);
       path = path.parent_path()) {
    if (!os::other_owner(path).empty() && !os::can_write(path)) taken = path;
  }
  if (taken.empty()) return problem;
  return base::Error(
      base::concat(taken, " belongs to ", os::other_owner(taken), ", as after a run under sudo"),
      base::concat("run sudo chown -R ", os::user_id(), " on it, or set dir to another folder"));
}

/// Whether the folder exists. Throws if others could put code in it.
bool check_folder(const base::Path& path, bool create, bool is_in_shared_folder) {
  constexpr const char* kAdvice = "have its owner remove it, or set dir to a folder of your own";
  if (is_in_shared_folder && os::is_symbolic_link(path)) {
    throw base::Error(base::concat(path, " is a symbolic link, which another user may have made"),
                      kAdvice);
  }
  const std::optional<os::FileInfo> info = find_folder(path, create, kAdvice);
  if (info && !info->trusted && !keeps_rights(path)) {
    throw base::Error(
        base::concat("the file system of ", path,
                     " does not keep owners and modes, so no folder there is private"),
        "set dir to a folder on a local disk; to keep entries there too, name a folder there as a "
        "file:// remote");
  }
  if (info && !info->trusted) {
    throw base::Error(
        base::concat("other users can write to ", path, ", and could make you run their code"),
        base::concat(kAdvice, is_in_shared_folder ? "; in Kubernetes, also set "
                                                    "fsGroupChangePolicy to OnRootMismatch"
                                                  : ""));
  }
  return info.has_value();
}

/// Backup tools pass over a folder with this file, whose first line is fixed by their convention.
/// The cache works without it, and after a failure the next process tries again.
void tag_as_cache(const Folder& folder) {
  const base::Path tag = folder.path("CACHEDIR.TAG");
  base::error_from<os::Error>([&] {
    if (os::file_info(tag)) return;
    folder.write(tag,
                 "Signature: 8a477f597d28d172789f06886806bc55\n"
                 "# clkiln's cache of compiled programs. It needs no backup.\n");
  });
}

/// As os::unique_id makes them. `dir` may hold the user's own files too.
bool is_temporary_name(std::string_view name) {
  constexpr std::size_t kDigits = 16;
  return name.find_first_not_of("0123456789abcdef") == kDigits && name.substr(kDigits) == ".tmp";
}

/// `is_one_of_many`: so many lie there that processes must keep dying, and an hour's worth is too
/// much.
void remove_if_litter(const base::Path& path, bool is_one_of_many) {
  using namespace std::chrono_literals;
  const std::optional<os::FileInfo> info = os::file_info(path);
  if (!info) return;
  const base::Duration age = base::age_of(info->modified);
  if (age < 1min) return;
  if (path.extension() == ".lock" && info->size == 0) {
    const os::FileLock abandoned(path);  // Letting go of it removes the file.
  } else if (is_temporary_name(base::file_name_of(path))) {
    // A helper may work in a folder for long; a file is written at once.
    if (age > 1h || (is_one_of_many && info->type == os::FileInfo::Type::kFile))
      os::remove_tree(path);
  }
}

}  // namespace

Folder::Folder(const base::Path& dir, bool create) : root_(dir / "v1") {
  if (dir.empty()) {
    problem_.emplace(
        base::concat("there is no cache folder, because ", os::kCacheVariable, " is not set"),
        "set CLKILN_DIR");
    return;
  }
  try {
    const std::optional<os::FileInfo> outer = find_folder(dir, create, "set dir to one");
    if (!outer) return;
    is_in_shared_folder_ = !outer->trusted;
    if (is_in_shared_folder_) {
      root_ = dir / ("user-" + os::user_id()) / "v1";
      if (!check_folder(root_.parent_path(), create, true)) return;
    }
    if (!check_folder(root_, create, is_in_shared_folder_)) return;
    access_ = os::can_write(root_) ? Access::kWrite : Access::kRead;
    if (!writable()) {
      problem_.emplace(
          base::concat(root_, " is read-only"),
          "to store entries, set dir to another folder; to only read them, set mode to read-only");
    } else if (create) {
      tag_as_cache(*this);
    }
  } catch (const base::Error& error) {
    problem_.emplace(error.cause(), error.advice().empty()
                                        ? "set dir to a folder that you can write to"
                                        : error.advice());
  }
  if (problem_) problem_ = with_owner_named(*problem_, root_);
}

void Folder::require_writable() const {
  if (!writable()) throw problem_.value_or(base::Error(base::concat(root_, " does not exist")));
}

base::Path Folder::lock_path(std::string_view name) const {
  return locks() / base::concat(name, ".lock");
}

void Folder::write(const base::Path& path, std::string_view bytes) const {
  os::write_file(path, bytes, scratch());
}

void Folder::remove_litter() const {
  constexpr std::size_t kManyFiles = 64;
  for (const base::Path& folder : {scratch(), locks()}) {
    const std::vector<std::string> names = os::list_folder(folder);
    for (const std::string& name : names) {
      remove_if_litter(folder / name, names.size() > kManyFiles);
    }
  }
}

}  // namespace clkiln::store

#include "core/key/path_watch.hpp"

#include <algorithm>

namespace clkiln::key {

PathWatch::PathWatch(const std::vector<base::Path>& paths, Absences absences)
    : absent_names_(std::move(absences.names)) {
  constexpr int kMostLinks = 40;  // The system follows no more.
  Names names;
  std::set<base::Path> lacking_a_name;
  for (const base::Path& path : paths) {
    add_steps(path, names, kMostLinks);
    const std::optional<os::FileInfo> info = os::file_info(path);
    if (info && info->type != os::FileInfo::Type::kFolder) {
      stamps_.emplace(path, stamp_of(path));
    } else {
      lacking_a_name.insert(path.parent_path());
    }
  }
  for (const base::Path& folder : absences.folders) {
    add_steps(folder, names, kMostLinks);
    names.try_emplace(folder);
    lacking_a_name.insert(folder);
  }
  for (const auto& [folder, in_it] : names) {
    if (!names_.add(folder, in_it) && lacking_a_name.contains(folder))
      stamps_.emplace(folder, stamp_of(folder));
  }
  wait_for_coarse_clock();
}

bool PathWatch::saw_change() {
  return names_.saw_change(absent_names_) || std::ranges::any_of(stamps_, [](const auto& item) {
           return stamp_of(item.first) != item.second;
         });
}

PathWatch::Stamp PathWatch::stamp_of(const base::Path& path) {
  const std::optional<os::FileInfo> info = os::file_info(path);
  return info ? Stamp({info->id, info->size, info->changed}) : std::nullopt;
}

// Any folder or symlink on the way may be swapped for another.
// NOLINTNEXTLINE(misc-no-recursion)
void PathWatch::add_steps(base::Path path, Names& names, int links_left) {
  for (; path.has_relative_path(); path = path.parent_path()) {
    if (!names[path.parent_path()].insert(base::file_name_of(path)).second) return;
    if (links_left > 0 && os::is_symbolic_link(path))
      add_steps(os::link_target(path), names, links_left - 1);
  }
}

// Where times are whole seconds, as on Lustre, a second write in the same one would not show.
void PathWatch::wait_for_coarse_clock() const {
  constexpr std::chrono::seconds kTick(1);
  base::Time latest;
  for (const auto& [path, stamp] : stamps_) {
    const base::Time changed = stamp ? std::get<base::Time>(*stamp) : base::Time();
    if (changed == std::chrono::floor<std::chrono::seconds>(changed) &&
        base::age_of(changed) < kTick) {
      latest = std::max(latest, changed);
    }
  }
  if (const base::Duration left = latest + kTick - base::now(); left.count() > 0)
    base::sleep_for(left);
}

}  // namespace clkiln::key

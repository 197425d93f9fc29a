#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "os/name_watch.hpp"

namespace clkiln::key {

/// Tells whether files, or paths that lead to none, were touched for a while, even if they are
/// as before by its end: `git stash` and ranks that each write a header do that.
///
/// A file's own times show a write by any host. A name that comes and goes again, such as a header
/// that shadows another, shows in what the system reports of this host's processes; where it
/// reports nothing, any change to that folder counts.
class PathWatch {
 public:
  /// Names that each of the folders lacks. As paths they could be millions.
  struct Absences {
    std::vector<base::Path> folders;
    std::set<std::string> names;
  };

  /// Takes absolute paths. Throws os::Error.
  PathWatch(const std::vector<base::Path>& paths, Absences absences);

  [[nodiscard]] bool saw_change();

 private:
  using Stamp = std::optional<std::tuple<os::FileInfo::Id, std::uint64_t, base::Time>>;
  using Names = std::map<base::Path, std::set<std::string>>;

  static Stamp stamp_of(const base::Path& path);
  static void add_steps(base::Path path, Names& names, int links_left);
  void wait_for_coarse_clock() const;

  os::NameWatch names_;
  std::set<std::string> absent_names_;
  std::map<base::Path, Stamp> stamps_;
};

}  // namespace clkiln::key

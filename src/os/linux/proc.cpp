#include "os/linux/proc.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace clkiln::os {

ProcessStatus status_in(const Path& folder) {
  // The fields are counted from after the name, which is in brackets and may hold anything.
  enum Field { kState = 0, kUserTicks = 11, kSystemTicks = 12, kNiceness = 16, kStarted = 19 };
  const std::string text = read_if_readable(folder / "stat");
  const auto fields = base::split(std::string_view(text).substr(text.rfind(')') + 1), " ");
  if (fields.size() <= kStarted) return {};
  const auto number = [&](Field field) {
    return base::as_number<std::uint64_t>(fields[field]).value_or(0);
  };
  return {fields[kState][0], number(kUserTicks) + number(kSystemTicks),
          base::as_number<int>(fields[kNiceness]).value_or(0), number(kStarted)};
}

std::vector<ControlGroup> control_groups(std::string_view controller) {
  std::vector<ControlGroup> groups;
  const std::string lines = read_if_readable("/proc/self/cgroup");
  for (std::string_view line : base::split(lines, "\n")) {
    line.remove_prefix(line.find(':') + 1);
    const auto controllers = base::split(line.substr(0, line.find(':')), ",");
    const bool is_version_two = controllers.empty();
    if (!is_version_two && std::ranges::count(controllers, controller) == 0) continue;
    const Path root = Path("/sys/fs/cgroup") / (is_version_two ? "" : controller);
    for (Path group = Path(line.substr(line.find(':') + 1)).relative_path();;
         group = group.parent_path()) {
      groups.push_back({root / group, is_version_two});
      if (group.empty()) break;
    }
  }
  return groups;
}

}  // namespace clkiln::os

#include "os/linux/proc.hpp"

#include "base/text.hpp"
#include "os/host.hpp"

#include <algorithm>

namespace clkiln::os {
namespace {

/// The number after the word `label`, or the first word. Nothing for "max".
std::optional<std::uint64_t> number_in_file(const Path& path, std::string_view label = {}) {
  const std::string text = read_if_readable(path);
  const std::vector<std::string_view> words = base::split(text, " \n");
  auto word = label.empty() ? words.begin() : std::ranges::find(words, label);
  if (!label.empty() && word != words.end()) ++word;
  return word == words.end() ? std::nullopt : base::as_number<std::uint64_t>(*word);
}

/// Of one control group. The files that it has cached and no longer uses count as spare.
std::optional<std::uint64_t> spare_in_group(const Path& group, bool is_version_two) {
  const auto limit =
      number_in_file(group / (is_version_two ? "memory.max" : "memory.limit_in_bytes"));
  if (!limit) return std::nullopt;
  const auto used =
      number_in_file(group / (is_version_two ? "memory.current" : "memory.usage_in_bytes"));
  const auto cached = number_in_file(group / "memory.stat",
                                     is_version_two ? "inactive_file" : "total_inactive_file");
  return *limit -
         std::min(*limit, used.value_or(0) - std::min(used.value_or(0), cached.value_or(0)));
}

}  // namespace

ProcessStatus status_in(const Path& folder) {
  // The fields are counted from after the name, which is in brackets and may hold anything.
  enum Field {
    kState = 0,
    kParent = 1,
    kUserTicks = 11,
    kSystemTicks = 12,
    kNiceness = 16,
    kStarted = 19
  };
  const std::string text = read_if_readable(folder / "stat");
  const auto fields = base::split(std::string_view(text).substr(text.rfind(')') + 1), " ");
  if (fields.size() <= kStarted) return {};
  const auto number = [&](Field field) {
    return base::as_number<std::uint64_t>(fields[field]).value_or(0);
  };
  return {fields[kState][0], number(kUserTicks) + number(kSystemTicks),
          base::as_number<int>(fields[kNiceness]).value_or(0), number(kStarted),
          static_cast<int>(number(kParent))};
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

std::uint64_t spare_memory() {
  std::uint64_t spare = number_in_file("/proc/meminfo", "MemAvailable:").value_or(0) << 10U;
  for (const auto& [folder, is_version_two] : control_groups("memory"))
    spare = std::min(spare, spare_in_group(folder, is_version_two).value_or(spare));
  return spare;
}

}  // namespace clkiln::os

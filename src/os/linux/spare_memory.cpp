#include <algorithm>

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "os/linux/proc.hpp"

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

// See proc(5) and cgroups(7).
std::uint64_t spare_memory() {
  std::uint64_t spare = number_in_file("/proc/meminfo", "MemAvailable:").value_or(0) << 10U;
  for (const auto& [folder, is_version_two] : control_groups("memory"))
    spare = std::min(spare, spare_in_group(folder, is_version_two).value_or(spare));
  return spare;
}

}  // namespace clkiln::os

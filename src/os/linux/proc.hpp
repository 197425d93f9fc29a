// What Linux tells of processes in /proc and /sys. See proc(5) and cgroups(7).
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace clkiln::os {

/// All zeros where /proc is not mounted, or the process has gone.
struct ProcessStatus {
  char state = 0;
  std::uint64_t ticks = 0;  ///< Of processor time.
  int niceness = 0;
  std::uint64_t started = 0;  ///< In ticks since the boot.
  int parent = 0;
};

/// `folder` is a process's or a thread's, below /proc.
ProcessStatus status_in(const Path& folder);

struct ControlGroup {
  Path folder;
  bool is_version_two = false;
};

/// This process's groups for a controller, and all above them: a container may see its own group as
/// the root.
std::vector<ControlGroup> control_groups(std::string_view controller);

}  // namespace clkiln::os

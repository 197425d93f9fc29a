#include "os/linux/starvation.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "os/linux/proc.hpp"

namespace clkiln::os {
namespace {

/// Whether a thread of the process wants a core, at a lower priority than this one's.
bool waits_at_lower_priority(const Path& process) {
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(process / "task", gone); thread != end(thread);
       thread.increment(gone)) {
    const ProcessStatus status = status_in(thread->path());
    if (status.state == 'R' && status.niceness > getpriority(PRIO_PROCESS, 0)) return true;
  }
  return false;
}

}  // namespace

bool StarvationWatch::is_starved(int pid) {
  using namespace std::chrono_literals;
  const bool is_same = std::exchange(pid_, pid) == pid;
  const base::Duration passed = since_look_.elapsed();
  if (pid <= 0 || (is_same && passed < 150ms)) return false;
  since_look_ = {};
  const Path process = Path("/proc") / std::to_string(pid);
  const std::uint64_t ticks = status_in(process).ticks;
  const base::Duration used = base::Duration(1s) / sysconf(_SC_CLK_TCK) *
                              static_cast<std::int64_t>(ticks - std::min(ticks, ticks_));
  ticks_ = ticks;
  const bool is_starved_now = is_same && used < passed / 3 && waits_at_lower_priority(process);
  starved_looks_ = is_starved_now ? starved_looks_ + 1 : 0;
  return starved_looks_ >= 2;
}

}  // namespace clkiln::os

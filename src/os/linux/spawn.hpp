// What the ways to start a process share.
#pragma once

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "os/host.hpp"
#include "os/linux/calls.hpp"
#include "os/process.hpp"

#ifndef SYS_close_range  // Headers from before Linux 5.9 lack it, but the kernel may be newer.
#define SYS_close_range 436
#endif

namespace clkiln::os {

inline long limit_of_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<long>(std::min<rlim_t>(limit.rlim_cur, 1 << 20));
}

/// On any kernel.
CLKILN_BEFORE_EXEC inline void close_from(int first, long limit) {
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  for (long descriptor = first; descriptor < limit; ++descriptor) syscall(SYS_close, descriptor);
}

// The processor time that a helper gets: the job's, not that of the thread that happens to start
// it.

/// Those of a new process with these variables. Empty if the system does not tell.
cpu_set_t cores_for(const Environment& environment);

/// Gives up a real-time class and a raised priority, for processor and disk. Makes only system
/// calls.
void give_up_precedence();

inline Exit exit_from(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return {Exit::Kind::kExited, WEXITSTATUS(wait_status)};
  const int signal = WTERMSIG(wait_status);
  return {signal == SIGKILL || signal == SIGTERM ? Exit::Kind::kKilled : Exit::Kind::kCrashed,
          signal};
}

}  // namespace clkiln::os

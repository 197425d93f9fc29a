// The processor time that a helper gets: the job's, not that of the thread that happens to start
// it.
#pragma once

#include <sched.h>

#include "os/host.hpp"

namespace clkiln::os {

/// Those of a new process with these variables. Empty if the system does not tell.
cpu_set_t cores_for(const Environment& environment);

/// Gives up a real-time class and a raised priority, for processor and disk. Makes only system
/// calls.
void give_up_precedence();

}  // namespace clkiln::os

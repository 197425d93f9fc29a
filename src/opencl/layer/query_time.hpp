// What the driver takes to give a binary, which a hit saves too. On PoCL that is many times the
// build.
#pragma once

#include "base/time.hpp"
#include "opencl/layer/registry.hpp"

namespace clkiln::layer {

/// After the driver has answered for a program that missed.
void keep_query_time(const ProgramState& state, base::Duration elapsed);

/// After a hit has answered. Counts what was kept, once for each build.
void count_saved_query(const ProgramState& state);

}  // namespace clkiln::layer

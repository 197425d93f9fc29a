// The one place where the API's builds are run, whether one or many.
#pragma once

#include <span>

#include "opencl/api/compilation.hpp"

namespace clkiln::api {

/// Runs the compilations side by side, with workers for their compiles, and returns when all have
/// run. A compilation that throws is left for its owner to run again.
void run_batch(const EnginePtr& engine, std::span<Compilation* const> compilations);

/// How many builds may be in drivers at once. A driver compiles one program at a time in a process,
/// but platforms do not wait for each other, and a thread may be waiting for a lease or a remote.
unsigned thread_limit();

}  // namespace clkiln::api

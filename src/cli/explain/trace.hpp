#pragma once

#include "cli/explain/builds.hpp"

namespace clkiln::cli {

/// The timeline of these runs, in the Trace Event format that Perfetto opens.
Json trace_of(const std::vector<RunEvents>& runs, Builds& builds);

}  // namespace clkiln::cli

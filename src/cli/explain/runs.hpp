// The runs on record, and which of them a user means.
#pragma once

#include "cli/explain/builds.hpp"

namespace clkiln::cli {

/// In the order of their last builds.
std::vector<RunEvents> runs_in(const std::vector<store::Event>& events);

/// The latest of those that are nearest to this process: the run that it is a part of; or else by
/// its CI or batch job, then by its shell, then by its working folder. `runs` is not empty.
const RunEvents& own_run(const std::vector<RunEvents>& runs);

/// Throws unless just one run's id starts so.
const RunEvents& run_named(const std::vector<RunEvents>& runs, const std::string& start);

}  // namespace clkiln::cli

// What `clkiln run` says of a run at its end.
#pragma once

#include "cli/command.hpp"
#include "core/service/client/finish.hpp"
#include "core/store/journal.hpp"
#include "os/file.hpp"

namespace clkiln::cli {

struct RunOutcome {
  std::string run;
  store::Records records;
  service::Shortfall unfinished;
  std::vector<std::string> obstacles;  ///< What was said before the command began.
  std::string advice_for_no_builds;
};

/// What went wrong, the weightiest first.
std::vector<std::string> problems_of(const RunOutcome& outcome);

/// Lists the builds that `--fail-on-miss` and `--fail-on-bypass` forbid. Returns whether the run
/// passes.
bool passes_gates(const Invocation& invocation, const RunOutcome& outcome);

/// So that `explain` shows this run, and not an earlier one.
void note_if_no_builds(const RunOutcome& outcome, const settings::Settings& settings);

/// "5 hits, 1 miss; 3.2 s saved; PROBLEM"
std::string summary_of(const RunOutcome& outcome);

std::string report_of(const RunOutcome& outcome, const settings::Settings& settings);

}  // namespace clkiln::cli

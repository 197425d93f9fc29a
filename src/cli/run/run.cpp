#include <optional>

#include "base/foreground.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/helper/supervisor.hpp"
#include "cli/output.hpp"
#include "cli/run/activation.hpp"
#include "cli/run/miss_list.hpp"
#include "engine/helper.hpp"
#include "remote/checkup.hpp"

namespace clkiln::cli {
namespace {

bool waits_for_pending_work(const Invocation& invocation) {
  if (invocation.has("--wait") && invocation.has("--no-wait")) {
    throw UsageError("--wait and --no-wait exclude each other");
  }
  if (invocation.has("--wait") || invocation.has("--no-wait")) return invocation.has("--wait");
  // The end of a container or a batch job kills the helper.
  const base::Mode mode = invocation.settings.values.mode;
  return (mode == base::Mode::kOn || mode == base::Mode::kRecache) && !base::is_on_plain_terminal();
}

int run_cached(const Invocation& invocation) {
  const bool waits = waits_for_pending_work(invocation);
  const base::Settings& settings = invocation.settings.values;
  for (const std::string& problem : invocation.settings.problems) say(problem);
  for (const std::string& problem : remote::setting_problems(settings)) say(problem);
  std::optional<MissList> misses;
  if (invocation.has("--fail-on-miss")) {
    if (settings.mode == base::Mode::kOff)
      throw UsageError("--fail-on-miss needs a mode other than off");
    misses.emplace();
  }
  const std::string run = base::unique_id();
  base::set_variable(engine::kRunVariable, run);
  try {
    for (const auto& [name, value] : activation(invocation)) base::set_variable(name, value);
  } catch (const std::runtime_error& error) {
    if (misses) throw;
    say(std::string("running without the cache: ") + error.what());
  }
  if (!waits && !misses) base::become(invocation.operands);

  const base::Finished finished = base::run_in_foreground(invocation.operands);
  try {
    if (waits && !finished.interrupted) finish_run(settings, run);
  } catch (const std::exception& error) {
    base::log_line(settings.log, error.what());
  }
  const bool missed = misses && misses->report();
  misses.reset();
  base::exit_as(missed && finished.exit.succeeded() ? base::Exit{kFailure} : finished.exit);
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Run a command with its OpenCL programs cached",
          .description =
              "The command keeps its streams, gets the signals that are sent to clkiln, "
              "and gives its exit status. Its child processes are cached too. Afterwards "
              "clkiln waits for the run's pending captures and uploads, unless it is on "
              "a terminal outside any container or batch job.",
          .examples = {"clkiln run -- ./app input.dat",
                       "clkiln run --dir /scratch/kiln --wait -- ./app"},
          .operands = {"COMMAND", 1, Operands::kAny, true},
          .options = {via_option(),
                      {"--wait", "", "Finish pending work before exiting"},
                      {"--no-wait", "", "Leave pending work to the background"},
                      {"--fail-on-miss", "", "Exit with 1 if a program was not in the cache"}},
          .run = run_cached,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli

#include <algorithm>
#include <set>

#include "cli/commands.hpp"
#include "cli/obstacles.hpp"
#include "cli/output.hpp"
#include "cli/pending_work.hpp"
#include "cli/run/activation.hpp"
#include "cli/run/interception.hpp"
#include "cli/run/report.hpp"
#include "cli/run/run_journal.hpp"
#include "core/remote/fleet.hpp"
#include "core/service/client/launch.hpp"
#include "core/store/event_log.hpp"
#include "os/foreground.hpp"
#include "os/system.hpp"

namespace clkiln::cli {
namespace {

bool waits_for_pending_work(const Invocation& invocation) {
  if (invocation.has("--wait") && invocation.has("--no-wait")) {
    throw UsageError("--wait and --no-wait exclude each other");
  }
  if (invocation.has("--wait") || invocation.has("--no-wait")) return invocation.has("--wait");
  if (!os::kHasHelper) return true;  // There is none, so waiting costs nothing.
  // The end of a container or a batch job kills the helper.
  return writes_entries(invocation.settings.values.mode) && !os::is_on_plain_terminal() &&
         !os::is_known_by_process_id();
}

/// As far as can be told without the network.
std::vector<std::string> problems_with_remotes(const settings::Settings& settings) {
  std::vector<std::string> problems;
  if (settings.remote.empty() || settings.mode == settings::Mode::kOff) return problems;
  if constexpr (os::kHasHelper) {
    const remote::Fleet fleet(settings, store::Folder("", false));
    if (fleet.problems.empty() && !fleet.trust.reads())
      problems.emplace_back(remote::no_trust_problem().what());
    for (const base::Error& problem : fleet.problems) problems.emplace_back(problem.what());
  } else {
    problems.emplace_back(service::lack_of_remotes().what());
  }
  return problems;
}

/// Says them too. Returns whether one is an obstacle to all caching.
bool find_obstacles(const Invocation& invocation, std::vector<std::string>& obstacles) {
  const settings::Settings& settings = invocation.settings.values;
  obstacles = invocation.settings.problems;
  std::ranges::copy(problems_with_remotes(settings), std::back_inserter(obstacles));
  if (!settings.log.empty() && settings.log != "stderr") {
    if (const auto error = base::error_from<os::Error>(
            [&] { os::create_with_folders(settings.log, os::File::Access::kAppend); }))
      obstacles.emplace_back(error->about("nothing is logged: ").what());
  }
  const base::Path program = os::find_program(invocation.operands.front());
  std::optional<base::Error> obstacle;
  if (os::changes_user(program)) {
    obstacles.push_back(base::concat("nothing is cached: ", program,
                                     " is set-uid or set-gid, and so ignores clkiln's variables; "
                                     "become that user first, and put clkiln run after it"));
  } else {
    obstacle = obstacle_to_caching(invocation.settings);
  }
  if (obstacle) obstacles.emplace_back(obstacle->what());
  for (const std::string& each : obstacles) say(each);
  return obstacle.has_value();
}

/// Why a run may have seen no build.
std::string advice_for_no_builds(const Invocation& invocation,
                                 const std::vector<std::string>& variables) {
  const settings::Settings& settings = invocation.settings.values;
  if (settings.mode == settings::Mode::kOff) return "mode is off";
  if (os::find_program(invocation.operands.front()).empty()) return "the command was not found";
  return base::concat(settings.nvrtc ? "" : "nvrtc is off; ",
                      "if the command compiles, have tox, sudo, docker or their like pass on ",
                      base::join(variables, ", "));
}

/// Nothing if it cannot be examined, which must not keep the command from running.
std::optional<store::Journal::Mark> end_of(const store::Journal& journal) {
  return base::default_on<os::Error>([&] { return std::optional(journal.end()); });
}

/// If no build was seen, and the loader is known to pass over the layer, says so. The layer may
/// have come in another way, so nothing is said beforehand.
void say_if_ignored(const Invocation& invocation, const store::Journal::Mark& start) {
  if (os::kHasShim) return;
  const store::Folder folder(invocation.settings.values.dir, false);
  const auto obstacle = obstacle_to_layer(invocation.operands.front());
  const auto end = end_of(store::Journal(folder));
  if (obstacle && folder.writable() && end && end->size == start.size &&
      end->rotated == start.rotated)
    say(obstacle->about("nothing was cached: ").what());
}

/// The first that needs all of the run's records. Empty if none does.
std::string_view option_that_watches(const Invocation& invocation) {
  for (const std::string_view option :
       {"--fail-on-miss", "--fail-on-bypass", "--report", "--summary"}) {
    if (!invocation.has(option)) continue;
    if (option.starts_with("--fail") && invocation.settings.values.mode == settings::Mode::kOff)
      throw UsageError(base::concat(option, " needs a mode other than off"));
    return option;
  }
  return {};
}

/// Gives the names of the variables that must reach the application.
std::vector<std::string> activate(const Invocation& invocation, bool has_gates) {
  std::vector<std::string> names;
  try {
    for (const auto& [name, value] : activation(invocation)) {
      os::set_variable(name, value);
      if (!name.starts_with("CLKILN_")) names.push_back(name);
    }
  } catch (const base::Error& error) {
    if (has_gates) throw;
    say(std::string("running without the cache: ") + error.what());
  }
  names.emplace_back("CLKILN_*");
  return names;
}

/// Returns whether that went well.
bool saying_failure(base::Action action) {
  const auto error = base::error_from<base::Error>(action);
  if (error) say(error->what());
  return !error;
}

void write_report(const Invocation& invocation, const RunOutcome& outcome) {
  if (!invocation.has("--report")) return;
  os::NewFile file(output_file(invocation, "--report"));
  file.write(report_of(outcome, invocation.settings.values));
  file.commit();
}

/// Adds the run's further events that the cache's journal has gained since `mark`: the helper's,
/// and those of a process that cannot reach the run's own journal.
void add_events(RunOutcome& outcome, const store::Journal& journal,
                const std::optional<store::Journal::Mark>& mark) {
  if (!mark) return;
  std::set<std::pair<base::Time, std::uint64_t>> known;
  for (const store::Event& event : outcome.records.events) known.emplace(event.time, event.process);
  for (store::Event& event :
       base::default_on<os::Error>([&] { return journal.few_events_after(*mark); })) {
    if (event.run == outcome.run && !known.contains({event.time, event.process}))
      outcome.records.events.push_back(std::move(event));
  }
}

int run_cached(const Invocation& invocation) {
  const bool waits = waits_for_pending_work(invocation);
  const settings::Settings& settings = invocation.settings.values;
  RunOutcome outcome{.run = os::unique_id()};
  const bool has_warned = find_obstacles(invocation, outcome.obstacles);
  const store::Folder folder(settings.dir, false);
  const std::string_view option = option_that_watches(invocation);
  const bool has_gates = option.starts_with("--fail");
  // So that a path which cannot be written shows before the command runs.
  if (invocation.has("--report")) const os::NewFile trial(output_file(invocation, "--report"));
  std::optional<RunJournal> own_journal;
  if (!option.empty()) {
    own_journal.emplace(option, settings);
  } else if (waits && !settings.remote.empty() && !folder.writable()) {
    base::error_from<base::Error>([&] { own_journal.emplace("run", settings); });
  }
  outcome.advice_for_no_builds = advice_for_no_builds(invocation, activate(invocation, has_gates));
  os::set_variable(store::kRunVariable, outcome.run);
  os::set_variable(store::kOriginVariable, store::origin_of_run(waits));
  if (!waits && !own_journal) os::become(invocation.operands);

  const store::Journal journal(folder);
  std::optional<store::Journal::Mark> unread = has_warned ? std::nullopt : end_of(journal);
  const os::Finished finished = os::run_in_foreground(invocation.operands);
  os::Exit exit = finished.exit;
  if (unread) say_if_ignored(invocation, *unread);
  bool passes = true;
  if (own_journal) {
    const bool is_told = saying_failure([&] {
      outcome.records = own_journal->finish();
      add_events(outcome, journal, unread);
      passes = passes_gates(invocation, outcome);
      write_report(invocation, outcome);  // Now too, since a signal may end the wait.
    });
    passes = passes && (is_told || (!has_gates && !invocation.has("--report")));
    own_journal.reset();
    if (!option.empty()) note_if_no_builds(outcome, settings);
    unread = end_of(journal);
  }
  if (!passes && exit.succeeded()) exit.code = kFailure;

  if (waits && !finished.interrupted) {
    os::allow_interruption(exit);
    store::log_failure(settings, "", [&] {
      outcome.unfinished =
          finish_pending_work(settings, outcome.run, "--no-wait leaves that to the background");
    });
    add_events(outcome, journal, unread);
    if (passes || has_gates) saying_failure([&] { write_report(invocation, outcome); });
    const std::vector<std::string> problems = problems_of(outcome);
    if (!problems.empty() && !invocation.has("--summary")) say(problems.front());
  }
  if (invocation.has("--summary")) say(summary_of(outcome));
  os::exit_as(exit);
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Run a command with its OpenCL and NVRTC compiles cached",
          .description =
              "The command keeps its streams, gets the signals that are sent to clkiln, "
              "and gives its exit status. Its child processes are cached too. Afterwards "
              "clkiln waits for the run's pending captures and uploads, unless it is on "
              "a terminal outside any container or batch job, or a service manager knows it by its "
              "process id.",
          .examples = {"clkiln run -- ./app input.dat",
                       "clkiln run --dir /scratch/kiln --wait -- ./app"},
          .operands = {"COMMAND", 1, Operands::kAny, true},
          .options = {via_option(),
                      {"--summary", "",
                       "End with a line of hits, misses, time saved and what went wrong"},
                      {"--report", "FILE", "Write this run's counts and builds as JSON"},
                      {"--wait", "", "Finish pending work before exiting"},
                      {"--no-wait", "", "Leave pending work to the background"},
                      {"--fail-on-miss", "",
                       "Exit with 1 if a program was not in the cache, or no build was seen"},
                      {"--fail-on-bypass", "", "Exit with 1 if a program could not be cached"}},
          .run = run_cached,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli

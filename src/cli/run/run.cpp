#include <algorithm>
#include <array>
#include <list>

#include "cli/commands.hpp"
#include "cli/obstacles.hpp"
#include "cli/output.hpp"
#include "cli/pending_work.hpp"
#include "cli/run/activation.hpp"
#include "cli/run/fail_list.hpp"
#include "cli/run/interception.hpp"
#include "core/key/bypass.hpp"
#include "core/remote/fleet.hpp"
#include "core/service/client/launch.hpp"
#include "core/store/event_log.hpp"
#include "os/foreground.hpp"
#include "os/system.hpp"

namespace clkiln::cli {
namespace {

constexpr std::array<FailOption, 2> kFailOptions = {{
    {"--fail-on-miss", store::kMissListVariable, "build missed", "builds missed"},
    {"--fail-on-bypass", store::kBypassListVariable, "build was bypassed", "builds were bypassed"},
}};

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
void say_problems_with_remotes(const settings::Settings& settings) {
  if (settings.remote.empty() || settings.mode == settings::Mode::kOff) return;
  if constexpr (os::kHasHelper) {
    const remote::Fleet fleet(settings, store::Folder("", false));
    if (fleet.problems.empty() && !fleet.trust.reads()) say(remote::no_trust_problem().what());
    for (const base::Error& problem : fleet.problems) say(problem.what());
  } else {
    say(service::lack_of_remotes().what());
  }
}

/// Returns whether there was an obstacle to all caching.
bool say_obstacles(const Invocation& invocation) {
  for (const std::string& problem : invocation.settings.problems) say(problem);
  say_problems_with_remotes(invocation.settings.values);
  const base::Path program = os::find_program(invocation.operands.front());
  if (os::changes_user(program)) {
    say(base::concat("nothing is cached: ", program,
                     " is set-uid or set-gid, and so ignores clkiln's variables; "
                     "become that user first, and put clkiln run after it"));
  } else if (const auto obstacle = obstacle_to_caching(invocation.settings)) {
    say(obstacle->what());
    return true;
  }
  return false;
}

/// Nothing if it cannot be examined, which must not keep the command from running.
std::optional<store::Journal::Mark> end_of(const store::Journal& journal) {
  return base::default_on<os::Error>([&] { return std::optional(journal.end()); });
}

/// For what shows only once the application builds: if every build was bypassed or could not be
/// stored, says why for the first.
void say_if_nothing_was_cached(std::vector<store::Event> events, const std::string& run) {
  std::erase_if(events, [&](const store::Event& event) { return event.run != run; });
  const auto is_obstacle = [](const store::Event& event) {
    return event.outcome == store::Outcome::kBypass || event.error == store::ErrorKind::kNotWritten;
  };
  const auto count = [&](store::Outcome outcome) {
    return std::ranges::count(events, outcome, &store::Event::outcome);
  };
  const auto first = std::ranges::find_if(events, is_obstacle);
  if (first == events.end() || count(store::Outcome::kHit) > 0 ||
      std::ranges::count_if(events, is_obstacle) <
          count(store::Outcome::kMiss) + count(store::Outcome::kBypass)) {
    return;
  }
  const key::ReasonText* reason = key::find_reason(first->reason);
  say(base::concat("nothing was cached: ",
                   reason == nullptr
                       ? first->detail + "; run clkiln doctor"
                       : base::concat(reason->cause, " (", first->detail, "); ", reason->advice)));
}

/// If no build was seen, and the loader is known to pass over the layer, says so. The layer may
/// have come in another way, so nothing is said beforehand.
bool was_ignored(const Invocation& invocation, const store::Journal::Mark& start) {
  if (os::kHasShim) return false;
  const store::Folder folder(invocation.settings.values.dir, false);
  const auto obstacle = obstacle_to_layer(invocation.operands.front());
  const auto end = end_of(store::Journal(folder));
  if (!obstacle || !folder.writable() || !end || end->size != start.size ||
      end->rotated != start.rotated) {
    return false;
  }
  say(obstacle->about("nothing was cached: ").what());
  return true;
}

int run_cached(const Invocation& invocation) {
  const bool waits = waits_for_pending_work(invocation);
  const settings::Settings& settings = invocation.settings.values;
  const bool has_warned = say_obstacles(invocation);
  std::list<FailList> lists;
  for (const FailOption& option : kFailOptions) {
    if (!invocation.has(option.name)) continue;
    if (settings.mode == settings::Mode::kOff)
      throw UsageError(base::concat(option.name, " needs a mode other than off"));
    lists.emplace_back(option, settings);
  }
  const std::string run = os::unique_id();
  os::set_variable(store::kRunVariable, run);
  try {
    for (const auto& [name, value] : activation(invocation)) os::set_variable(name, value);
  } catch (const base::Error& error) {
    if (!lists.empty()) throw;
    say(std::string("running without the cache: ") + error.what());
  }
  if (!waits && lists.empty()) os::become(invocation.operands);

  const store::Journal journal(store::Folder(settings.dir, false));
  const std::optional<store::Journal::Mark> start = has_warned ? std::nullopt : end_of(journal);
  const os::Finished finished = os::run_in_foreground(invocation.operands);
  os::Exit exit = finished.exit;
  for (const FailList& list : lists) {
    if (list.report() && exit.succeeded()) exit.code = kFailure;
  }
  // With the layer left out, no list could have named a build.
  if (start && was_ignored(invocation, *start) && !lists.empty() && exit.succeeded()) {
    exit.code = kFailure;
  }
  lists.clear();
  if (!waits || finished.interrupted) os::exit_as(exit);
  os::allow_interruption(exit);
  store::log_failure(settings, "", [&] {
    if (start) say_if_nothing_was_cached(journal.few_events_after(*start), run);
  });
  store::log_failure(settings, "", [&] {
    finish_pending_work(settings, run, "--no-wait leaves that to the background");
  });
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
                      {"--wait", "", "Finish pending work before exiting"},
                      {"--no-wait", "", "Leave pending work to the background"},
                      {"--fail-on-miss", "", "Exit with 1 if a program was not in the cache"},
                      {"--fail-on-bypass", "", "Exit with 1 if a program could not be cached"}},
          .run = run_cached,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli

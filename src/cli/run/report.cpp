#include "cli/run/report.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/explain/builds.hpp"
#include "cli/upkeep/statistics.hpp"
#include "core/key/bypass.hpp"
#include "core/store/event_log.hpp"
#include "core/store/miss.hpp"
#include "core/store/store.hpp"

namespace clkiln::cli {
namespace {

using store::Event;
using store::MissReason;
using store::Outcome;

bool has_builds(const RunOutcome& outcome) {
  return std::ranges::any_of(outcome.records.events,
                             [](const Event& event) { return event.outcome != Outcome::kError; });
}

std::string lack_of_builds(const RunOutcome& outcome) {
  return "no build was seen; " + outcome.advice_for_no_builds;
}

/// If every build was bypassed or could not be stored, why the first was.
std::optional<std::string> why_nothing_was_cached(const std::vector<Event>& events) {
  const auto is_obstacle = [](const Event& event) {
    return event.outcome == Outcome::kBypass || event.error == store::ErrorKind::kNotWritten;
  };
  const auto count = [&](Outcome outcome) {
    return std::ranges::count(events, outcome, &Event::outcome);
  };
  const auto first = std::ranges::find_if(events, is_obstacle);
  if (first == events.end() || count(Outcome::kHit) > 0 ||
      std::ranges::count_if(events, is_obstacle) < count(Outcome::kMiss) + count(Outcome::kBypass))
    return std::nullopt;
  const key::ReasonText* reason = key::find_reason(first->reason);
  return base::concat(
      "nothing was cached: ",
      reason == nullptr ? first->detail + "; run clkiln doctor"
                        : base::concat(reason->cause, " (", first->detail, "); ", reason->advice));
}

/// Why the first miss that a remote is to blame for missed.
std::optional<std::string> why_remote_gave_nothing(const std::vector<Event>& events) {
  for (const Event& event : events) {
    const MissReason reason = store::miss_reason_from(event.reason);
    if (event.outcome != Outcome::kMiss) continue;
    if (reason == MissReason::kRemoteFailed) return "a remote could not be read: " + event.detail;
    if (reason >= MissReason::kUnsigned && reason <= MissReason::kStranger)
      return "a remote's entry was not used: " + event.detail;
  }
  return std::nullopt;
}

/// Returns whether there were any.
bool list_builds(std::string_view option, const RunOutcome& run, Outcome outcome) {
  constexpr std::uint64_t kMostLines = 10;
  std::uint64_t count = 0;
  std::string inner_run;
  for (const Event& event : run.records.events) {
    // No cache could have held a build that fails.
    if (event.outcome != outcome || event.reason == id_of(MissReason::kFailed)) continue;
    if (++count <= kMostLines) say(store::log_text(event));
    if (event.run != run.run) inner_run = " --run " + base::printable(event.run);
  }
  if (count == 0) return false;
  say(base::concat(option, ": ",
                   outcome == Outcome::kMiss
                       ? counted(count, "build missed", "builds missed")
                       : counted(count, "build was bypassed", "builds were bypassed"),
                   "; clkiln explain", inner_run, " says why"));
  return true;
}

/// With the errors, which no run mentions unasked.
std::vector<std::string> all_problems_of(const RunOutcome& outcome) {
  std::vector<std::string> problems = problems_of(outcome);
  if (!has_builds(outcome)) problems.insert(problems.begin(), lack_of_builds(outcome));
  problems.insert(problems.begin(), outcome.obstacles.begin(), outcome.obstacles.end());
  const std::vector<Event>& events = outcome.records.events;
  const auto error = std::ranges::find(events, Outcome::kError, &Event::outcome);
  if (problems.empty() && error != events.end()) problems.push_back(error->detail);
  return problems;
}

}  // namespace

std::vector<std::string> problems_of(const RunOutcome& outcome) {
  std::vector<std::string> problems;
  if (const auto why = why_nothing_was_cached(outcome.records.events)) problems.push_back(*why);
  for (const std::string& problem : outcome.unfinished.problems)
    problems.push_back("not all was stored or uploaded: " + problem);
  if (const auto why = why_remote_gave_nothing(outcome.records.events)) problems.push_back(*why);
  return problems;
}

bool passes_gates(const Invocation& invocation, const RunOutcome& outcome) {
  bool passes = true;
  for (const auto& [option, forbidden] : {std::pair("--fail-on-miss", Outcome::kMiss),
                                          std::pair("--fail-on-bypass", Outcome::kBypass)}) {
    if (!invocation.has(option)) continue;
    if (!has_builds(outcome)) {
      say(base::concat(option, ": ", lack_of_builds(outcome)));
      return false;
    }
    passes = !list_builds(option, outcome, forbidden) && passes;
  }
  return passes;
}

void note_if_no_builds(const RunOutcome& outcome, const settings::Settings& settings) {
  if (has_builds(outcome) || settings.mode == settings::Mode::kOff) return;
  store::log_failure(settings, "", [&] {
    store::Store(settings).log.record_error(lack_of_builds(outcome), {},
                                            store::ErrorKind::kNoBuild);
  });
}

std::string summary_of(const RunOutcome& outcome) {
  std::vector<std::string> parts = all_problems_of(outcome);
  parts.resize(std::min<std::size_t>(parts.size(), 2));
  parts.insert(parts.begin(), totals_in_words(store::totals_of(outcome.records)));
  return base::join(parts, "; ");
}

std::string report_of(const RunOutcome& outcome, const settings::Settings& settings) {
  const store::Disk disk(store::Folder(settings.dir, false), settings.max_size);
  std::set<std::string> runs = {outcome.run};
  for (const Event& event : outcome.records.events) runs.insert(event.run);

  // The misses are explained by what other runs have left in the cache's journal.
  store::Records records = store::Journal(disk.folder()).records();
  std::erase_if(records.events, [&](const Event& event) { return runs.contains(event.run); });
  std::ranges::copy(outcome.records.events, std::back_inserter(records.events));
  std::ranges::stable_sort(records.events, {}, &Event::time);
  records.remarks = outcome.records.remarks;
  Builds builds(disk, std::move(records), settings);

  Statistics statistics = measure_cache(disk);
  statistics.totals = store::totals_of(outcome.records);
  statistics.ahead = builds.history().ahead().in_all();
  statistics.pending = outcome.unfinished.left;
  Json report = {{"run", outcome.run}};
  report.update(statistics_json(statistics, settings));
  report.erase("since");
  report["problems"] = all_problems_of(outcome);
  report["builds"] = Json::array();
  for (const Event& event : builds.history().events()) {
    if (runs.contains(event.run)) report["builds"].push_back(builds.json_of(event));
  }
  return json_text(report);
}

}  // namespace clkiln::cli

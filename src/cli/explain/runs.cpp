#include "cli/explain/runs.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.hpp"
#include "core/store/event_log.hpp"

namespace clkiln::cli {
namespace {

/// A helper's error may come long after its run, and has the helper's origin.
const store::Event* last_build_of(const RunEvents& run) {
  const auto build = std::find_if(run.rbegin(), run.rend(), [](const store::Event* event) {
    return event->outcome != store::Outcome::kError;
  });
  return build == run.rend() ? run.back() : *build;
}

}  // namespace

std::vector<RunEvents> runs_in(const std::vector<store::Event>& events) {
  std::map<std::string_view, RunEvents> by_id;
  for (const store::Event& event : events) by_id[event.run].push_back(&event);
  std::vector<RunEvents> runs;
  runs.reserve(by_id.size());
  for (auto& [id, run] : by_id) runs.push_back(std::move(run));
  std::ranges::sort(runs, {}, last_build_of);
  return runs;
}

const RunEvents& own_run(const std::vector<RunEvents>& runs) {
  const store::Origin& own = store::this_origin();
  const std::string lineage = store::origin_of_run(false);
  const std::vector<std::string_view> ancestors = base::split(lineage, " ");
  const std::string present_run = os::get_variable(store::kRunVariable).value_or("");
  const auto distance = [&](const RunEvents& run) {
    const store::Origin& origin = last_build_of(run)->origin;
    const bool is_other_job = origin.job != own.job;
    const auto shared = std::ranges::find_first_of(ancestors, base::split(origin.ancestors, " "));
    return std::tuple(run.front()->run != present_run, is_other_job,
                      is_other_job ? ancestors.end() : shared, origin.folder != own.folder);
  };
  const RunEvents* nearest = &runs.front();
  for (const RunEvents& run : runs) {
    if (distance(run) <= distance(*nearest)) nearest = &run;
  }
  return *nearest;
}

const RunEvents& run_named(const std::vector<RunEvents>& runs, const std::string& start) {
  const auto is_named = [&](const RunEvents& run) { return run.front()->run.starts_with(start); };
  const auto exact =
      std::ranges::find(runs, start, [](const RunEvents& run) { return run.front()->run; });
  if (exact != runs.end()) return *exact;
  const auto count = std::ranges::count_if(runs, is_named);
  if (count == 1) return *std::ranges::find_if(runs, is_named);
  throw base::Error(base::concat("--run: \"", start, "\" starts the id of ",
                                 count == 0 ? "no run on record" : "several runs"),
                    "clkiln explain --all lists them");
}

}  // namespace clkiln::cli

#include <algorithm>

#include "base/text.hpp"
#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/explain/run_text.hpp"
#include "cli/explain/runs.hpp"
#include "cli/explain/trace.hpp"
#include "cli/layout.hpp"
#include "cli/upkeep/statistics.hpp"

namespace clkiln::cli {
namespace {

using base::concat;
using store::Event;
using store::Outcome;

/// If no build has followed the last process that loaded binaries of its own, nor was in its run.
const store::Remark* only_own_binaries(const store::Records& records) {
  const auto last =
      std::find_if(records.remarks.rbegin(), records.remarks.rend(),
                   [](const auto& each) { return each.kind == store::Remark::Kind::kOwnBinary; });
  if (last == records.remarks.rend()) return nullptr;
  for (std::size_t i = 0; i < records.events.size(); ++i) {
    const Event& event = records.events[i];
    if (event.outcome == Outcome::kError) continue;
    if (i >= last->events_before || event.run == last->run) return nullptr;
  }
  return &*last;
}

std::string own_binaries_text(const store::Remark& remark) {
  return concat(
      base::printable(remark.application), ", ", ago(remark.time), "\n\n",
      wrapped("  ",
              "It compiled nothing: it loaded binaries that it keeps itself, most likely in a "
              "cache of its own. To have clkiln cache its programs instead, turn that cache off or "
              "empty it."));
}

Json runs_json(const std::vector<RunEvents>& runs, Builds& builds, bool only_misses) {
  Json items = Json::array();
  explain::AheadCounts ahead;
  for (const RunEvents& run : runs) {
    ahead += builds.history().ahead().of_run(run.front()->run);
    for (const Event* event : run) {
      if (!only_misses || event->outcome != Outcome::kHit) items.push_back(builds.json_of(*event));
    }
  }
  return {{"builds", std::move(items)}, {"ahead", ahead_json(ahead)}};
}

std::vector<RunEvents> chosen_runs(const Invocation& invocation, std::vector<RunEvents> all) {
  if (invocation.has("--run") && invocation.has("--all"))
    throw UsageError("--run and --all exclude each other");
  if (invocation.has("--run")) return {run_named(all, invocation.value("--run"))};
  if (all.empty() || invocation.has("--all")) return all;
  const RunEvents& own = own_run(all);
  if (&own != &all.back() && !invocation.has("--json"))
    say("a later run came from another job, shell or folder; to see that, add --run " +
        all.back().front()->run);
  return {own};
}

int explain_builds(const Invocation& invocation) {
  const settings::Settings& settings = invocation.settings.values;
  const store::Disk disk = cache_to_read(settings);
  Builds builds(disk, store::Journal(disk.folder()).records(), settings);
  std::vector<RunEvents> runs = chosen_runs(invocation, runs_in(builds.history().events()));
  const store::Remark* own_binaries =
      invocation.has("--run") ? nullptr : only_own_binaries(builds.history().records());

  if (invocation.has("--trace")) {
    os::NewFile file(output_file(invocation, "--trace"));
    file.write(json_text(trace_of(runs, builds)));
    file.commit();
  }
  if (invocation.has("--json")) {
    Json json = runs_json(runs, builds, invocation.has("--misses"));
    json["only_own_binaries"] = own_binaries != nullptr ? Json(own_binaries->application) : Json();
    print_json(json);
    return kSuccess;
  }
  if (own_binaries != nullptr && !invocation.has("--all")) runs.clear();
  const Listed listed = invocation.has("--misses")    ? Listed::kMisses
                        : invocation.has("--verbose") ? Listed::kAll
                                                      : Listed::kFew;
  for (const RunEvents& run : runs)
    print(concat(&run == &runs.front() ? "" : "\n\n", run_text(run, builds, listed)));
  if (own_binaries != nullptr) {
    print(concat(runs.empty() ? "" : "\n\n", own_binaries_text(*own_binaries)));
  } else if (runs.empty()) {
    print(concat("No build is on record in ", base::printable(settings.dir.string()), ".\n",
                 "Start an application with: clkiln run -- ./app\n",
                 "If you did, and it compiles with OpenCL or NVRTC, run clkiln doctor.\n"));
  }
  if (disk.folder().readable() && !disk.folder().writable()) {
    say("this cache is read-only here, so your own runs are not on record; clkiln run --log=stderr "
        "shows them");
  }
  if (settings.mode == settings::Mode::kOff) say("mode is off: builds are not cached or recorded");
  return kSuccess;
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .summary = "Say what hit in the latest run, and why the rest did not",
          .description =
              "Lists the builds of this job's or shell's latest run, each with its outcome, "
              "tier, time and key. For a miss it names what differs from the nearest "
              "earlier build. For a bypass it gives the reason and what to do. Of a long run it "
              "lists only the costliest misses.",
          .examples = {"clkiln run -- ./app; clkiln explain", "clkiln explain --all --json"},
          .options = {{.name = "--all", .help = "Every run on record", .short_name = "-a"},
                      {"--run", "ID", "This run; the first digits of its id are enough"},
                      {.name = "--misses", .help = "Every build that was no hit"},
                      {.name = "--verbose", .help = "Every build", .short_name = "-v"},
                      {"--trace", "FILE", "Also write a timeline for Perfetto"},
                      json_option()},
          .run = explain_builds};
}

}  // namespace clkiln::cli

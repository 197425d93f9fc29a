#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/explain/explanation.hpp"
#include "cli/layout.hpp"
#include "cli/upkeep/entries.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

using base::concat;
using store::Event;
using store::Outcome;
using RunEvents = std::vector<const Event*>;

/// In the order of their last builds. A helper's error may come long after its run.
std::vector<RunEvents> runs_in(const std::vector<Event>& events) {
  std::map<std::string_view, RunEvents> by_id;
  for (const Event& event : events) by_id[event.run].push_back(&event);
  std::vector<RunEvents> runs;
  runs.reserve(by_id.size());
  for (auto& [id, run] : by_id) runs.push_back(std::move(run));
  std::ranges::sort(runs, {}, [](const RunEvents& run) {
    const auto build = std::find_if(run.rbegin(), run.rend(), [](const Event* event) {
      return event->outcome != Outcome::kError;
    });
    return build == run.rend() ? run.back() : *build;
  });
  return runs;
}

std::vector<std::string> kernels_of(const Event& event) {
  const std::vector<std::string_view> names = base::split(event.kernels, ";");
  return {names.begin(), names.end()};
}

std::string program_of(const Event& event) {
  return event.kernels.empty() ? event.program : base::join(kernels_of(event), ", ");
}

bool has_key(const Event& event) {
  return event.key.digest != base::Digest{};
}

Json event_json(const Event& event, const Explanation& explanation, std::string_view ahead) {
  const auto or_null = [](bool present, const auto& value) {
    return present ? Json(value) : Json();
  };
  const auto value_of = [](const key::Field* field) {
    return field != nullptr ? Json(field->text) : Json();
  };
  Json differences = Json::array();
  for (const Difference& each : explanation.differences) {
    differences.push_back({{"field", each.field().name},
                           {"label", each.field().label},
                           {"before", value_of(each.before)},
                           {"after", value_of(each.after)}});
  }
  const History::PastBuild* nearest = explanation.nearest;
  return {{"run", event.run},
          {"time", base::timestamp(event.time)},
          {"application", event.application},
          {"outcome", name_of(event.outcome)},
          {"tier", or_null(event.outcome == Outcome::kHit, name_of(event.tier))},
          {"ahead", or_null(!ahead.empty(), ahead)},
          {"kind", name_of(event.kind)},
          {"device", event.device_name},
          {"kernels", kernels_of(event)},
          {"program", program_of(event)},
          {"key", or_null(has_key(event), base::to_hex(event.key.digest))},
          {"seconds", in_seconds(event.elapsed)},
          {"compile_seconds", in_seconds(event.compile_time)},
          {"cause", or_null(!explanation.cause.empty(), explanation.cause)},
          {"findings", explanation.findings},
          {"advice", or_null(!explanation.advice.empty(), explanation.advice)},
          {"nearest", nearest != nullptr ? Json(base::to_hex(nearest->key.digest)) : Json()},
          {"differences", differences}};
}

std::set<std::string> devices_of(const RunEvents& run) {
  std::set<std::string> devices;
  for (const Event* event : run) devices.insert(event->device_name);
  devices.erase("");
  return devices;
}

/// "app, 5 minutes ago, on NVIDIA H100"
std::string run_heading(const RunEvents& run) {
  std::set<std::string> applications;
  for (const Event* event : run) {
    if (event->outcome != Outcome::kError || applications.empty()) {
      applications.insert(event->application);
    }
  }
  const std::set<std::string> devices = devices_of(run);
  return concat(shortened(base::join({applications.begin(), applications.end()}, " and "), 60),
                ", ", ago(run.back()->time), devices.size() == 1 ? ", on " + *devices.begin() : "");
}

/// "2 hits, 1 miss; 3.2 s saved"
std::string run_summary(const RunEvents& run, const History& history) {
  std::map<Outcome, std::uint64_t> counts;
  base::Duration saved{};
  base::Duration lost{};
  for (const Event* event : run) {
    ++counts[event->outcome];
    saved += event->saved();
    if (event->outcome == Outcome::kBypass) lost += event->compile_time;
  }
  for (const store::Remark& remark : history.records().remarks) {
    if (remark.run == run.front()->run) saved += remark.saved;
  }
  std::string text = concat(counted(counts[Outcome::kHit], "hit", "hits"), ", ",
                            counted(counts[Outcome::kMiss], "miss", "misses"));
  if (const auto n = counts[Outcome::kBypass]) text += ", " + counted(n, "bypass", "bypasses");
  if (const auto n = counts[Outcome::kError]) text += ", " + counted(n, "error", "errors");
  if (saved.count() > 0) text += concat("; ", settings::rounded_duration(saved), " saved");
  if (lost.count() > 0) text += concat("; ", settings::rounded_duration(lost), " lost to bypasses");
  if (const std::string ahead = history.ahead().of_run(run.front()->run).text(); !ahead.empty())
    text += "\nAhead: " + ahead;
  if (history.records().lacks_older && run.front() == &history.events().front()) {
    text +=
        "\nThis run may have made earlier builds, which are no longer listed; clkiln stats counts "
        "all.";
  }
  return text;
}

/// A build, and how many more of the run ended in just the same way.
struct Repeated {
  const Event* event;
  std::size_t times = 0;
  base::Duration elapsed{};  ///< Of them all.
};

std::vector<Repeated> with_repeats_folded(const RunEvents& run) {
  std::map<std::string, std::size_t> told;
  std::vector<Repeated> folded;
  for (const Event* event : run) {
    const std::string likeness = concat(
        name_of(event->outcome), name_of(event->tier), name_of(event->kind), event->reason,
        base::to_hex(event->key.digest), event->detail, program_of(*event), event->device_name);
    const auto [place, is_new] = told.emplace(likeness, folded.size());
    if (is_new) folded.push_back({event});
    ++folded[place->second].times;
    folded[place->second].elapsed += event->elapsed;
  }
  return folded;
}

Row event_row(const Repeated& repeated, bool names_device, const History& history) {
  const Event& event = *repeated.event;
  const bool is_hit = event.outcome == Outcome::kHit;
  const Event* behind = event.outcome == Outcome::kError ? history.build_behind(event) : nullptr;
  const Event& build = behind != nullptr ? *behind : event;
  std::string subject = shortened(program_of(build), 44);
  if (build.kind != key::Kind::kBuild) {
    subject += concat(subject.empty() ? "(" : " (", name_of(build.kind), ")");
  }
  if (names_device && !build.device_name.empty())
    subject += " on " + shortened(build.device_name, 28);
  if (repeated.times > 1) subject += concat(" (", std::to_string(repeated.times), " times)");
  const std::string_view ahead = history.ahead().behind(event);
  const std::string source =
      ahead.empty() ? std::string(name_of(event.tier)) : concat(ahead, " ahead");
  return {concat(name_of(event.outcome), is_hit ? concat(", ", source) : ""),
          repeated.elapsed.count() == 0 ? "" : settings::rounded_duration(repeated.elapsed),
          has_key(event) ? short_key(event.key.digest) : "", subject};
}

std::string explanation_text(const Explanation& explanation) {
  constexpr std::size_t kMostFindings = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(explanation.findings.size(), kMostFindings); ++i) {
    text += concat("    - ", base::printable(explanation.findings[i]), "\n");
  }
  if (explanation.findings.size() > kMostFindings) text += "    - and more, which --json lists\n";
  if (explanation.nearest != nullptr) {
    text += concat("      compared with the build ", short_key(explanation.nearest->key.digest),
                   ", made ", ago(explanation.nearest->time), "\n");
  }
  return explanation.advice.empty() ? text : text + wrapped("      advice: ", explanation.advice);
}

Colour colour_of(Outcome outcome) {
  if (outcome == Outcome::kError) return Colour::kRed;
  return outcome == Outcome::kHit ? Colour::kGreen : Colour::kYellow;
}

std::string run_text(const RunEvents& run, History& history, ChangedLines& changed) {
  const std::vector<Repeated> folded = with_repeats_folded(run);
  const bool names_devices = devices_of(run).size() > 1;
  std::vector<Row> rows;
  rows.reserve(folded.size());
  for (const Repeated& repeated : folded)
    rows.push_back(event_row(repeated, names_devices, history));
  const std::vector<std::string> lines = aligned(rows, {1});

  std::string text = base::printable(run_heading(run)) + "\n\n";
  for (std::size_t i = 0; i < folded.size(); ++i) {
    const Event& event = *folded[i].event;
    const std::string& outcome = rows[i].front();
    text +=
        concat("  ", coloured(outcome, colour_of(event.outcome)), lines[i].substr(outcome.size()),
               "\n", explanation_text(explain_event(event, history, &changed)));
  }
  return concat(text, "\n", run_summary(run, history), "\n");
}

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

int explain_builds(const Invocation& invocation) {
  const settings::Settings& settings = invocation.settings.values;
  const store::Disk disk = cache_to_read(settings);
  History history(disk);
  std::vector<RunEvents> runs = runs_in(history.events());
  if (!runs.empty() && !invocation.has("--all")) runs.erase(runs.begin(), runs.end() - 1);

  ChangedLines changed(disk, settings.dump);
  const store::Remark* own_binaries = only_own_binaries(history.records());

  if (invocation.has("--json")) {
    Json builds = Json::array();
    AheadCounts ahead;
    for (const RunEvents& run : runs) {
      ahead += history.ahead().of_run(run.front()->run);
      for (const Event* each : run)
        builds.push_back(event_json(*each, explain_event(*each, history, &changed),
                                    history.ahead().behind(*each)));
    }
    print_json({{"builds", std::move(builds)},
                {"ahead", ahead.json()},
                {"only_own_binaries",
                 own_binaries != nullptr ? Json(own_binaries->application) : Json()}});
    return kSuccess;
  }
  if (own_binaries != nullptr && !invocation.has("--all")) runs.clear();
  for (const RunEvents& run : runs) {
    print(concat(&run == &runs.front() ? "" : "\n\n", run_text(run, history, changed)));
  }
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
              "Lists the builds of the latest run that made any, each with its outcome, "
              "tier, time and key. For a miss it names what differs from the nearest "
              "earlier build. For a bypass it gives the reason and what to do.",
          .examples = {"clkiln run -- ./app; clkiln explain", "clkiln explain --all --json"},
          .options = {{.name = "--all", .help = "Every run on record", .short_name = "-a"},
                      json_option()},
          .run = explain_builds};
}

}  // namespace clkiln::cli

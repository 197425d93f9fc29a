#include "cli/explain/run_text.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "cli/layout.hpp"
#include "cli/upkeep/statistics.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

using base::concat;
using store::Event;
using store::Outcome;

bool has_key(const Event& event) {
  return event.key.digest != base::Digest{};
}

std::set<std::string> devices_of(const RunEvents& run) {
  std::set<std::string> devices;
  for (const Event* event : run) devices.insert(event->device_name);
  devices.erase("");
  return devices;
}

/// "app, 5 minutes ago, on NVIDIA H100 (run 3f9a02c1d4e5b678)"
std::string run_heading(const RunEvents& run) {
  std::set<std::string> applications;
  for (const Event* event : run) {
    if (event->outcome != Outcome::kError || applications.empty()) {
      applications.insert(event->application);
    }
  }
  const std::set<std::string> devices = devices_of(run);
  return concat(shortened(base::join({applications.begin(), applications.end()}, " and "), 60),
                ", ", ago(run.back()->time), devices.size() == 1 ? ", on " + *devices.begin() : "",
                " (run ", run.front()->run, ")");
}

/// "2 hits, 1 miss; 3.2 s saved"
std::string run_summary(const RunEvents& run, const explain::History& history) {
  store::Records own;
  for (const Event* event : run) own.events.push_back(*event);
  for (const store::Remark& remark : history.records().remarks) {
    if (remark.run == run.front()->run) own.remarks.push_back(remark);
  }
  std::string text = totals_in_words(store::totals_of(own));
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
    const std::string likeness =
        concat(name_of(event->outcome), name_of(event->tier), name_of(event->kind), event->reason,
               base::to_hex(event->key.digest), event->detail, explain::program_of(*event),
               event->device_name);
    const auto [place, is_new] = told.emplace(likeness, folded.size());
    if (is_new) folded.push_back({event});
    ++folded[place->second].times;
    folded[place->second].elapsed += event->elapsed;
  }
  return folded;
}

Row event_row(const Repeated& repeated, bool names_device, const explain::History& history) {
  const Event& event = *repeated.event;
  const bool is_hit = event.outcome == Outcome::kHit;
  const Event* behind = event.outcome == Outcome::kError ? history.build_behind(event) : nullptr;
  const Event& build = behind != nullptr ? *behind : event;
  std::string subject = shortened(explain::program_of(build), 44);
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

std::string explanation_text(const explain::Explanation& explanation) {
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

/// Leaves the costliest few of each cause, in their order. Gives what it has taken out, by cause.
std::map<std::string, Repeated> keep_few(std::vector<Repeated>& folded, Builds& builds) {
  constexpr std::size_t kMostOfOneCause = 3;
  std::ranges::stable_sort(folded, std::greater(), &Repeated::elapsed);
  std::map<std::string, std::size_t> kept;
  std::map<std::string, Repeated> rest;
  std::erase_if(folded, [&](const Repeated& each) {
    const std::string cause = builds.explanation_of(*each.event).cause;
    if (++kept[cause] <= kMostOfOneCause) return false;
    rest[cause].times += each.times;
    rest[cause].elapsed += each.elapsed;
    return true;
  });
  std::ranges::sort(folded, {}, &Repeated::event);
  return rest;
}

}  // namespace

std::string run_text(const RunEvents& run, Builds& builds, Listed listed) {
  constexpr std::size_t kMostRowsOfShortRun = 16;
  std::vector<Repeated> folded = with_repeats_folded(run);
  const bool is_cut = listed == Listed::kFew && folded.size() > kMostRowsOfShortRun;
  if (is_cut || listed == Listed::kMisses)
    std::erase_if(folded,
                  [](const Repeated& each) { return each.event->outcome == Outcome::kHit; });
  const auto rest = is_cut ? keep_few(folded, builds) : std::map<std::string, Repeated>();
  const bool names_devices = devices_of(run).size() > 1;
  std::vector<Row> rows;
  rows.reserve(folded.size());
  for (const Repeated& repeated : folded)
    rows.push_back(event_row(repeated, names_devices, builds.history()));
  const std::vector<std::string> lines = aligned(rows, {1});

  std::string text;
  for (std::size_t i = 0; i < folded.size(); ++i) {
    const Event& event = *folded[i].event;
    const std::string& outcome = rows[i].front();
    text +=
        concat("  ", coloured(outcome, colour_of(event.outcome)), lines[i].substr(outcome.size()),
               "\n", explanation_text(builds.explanation_of(event)));
  }
  for (const auto& [cause, more] : rest) {
    text +=
        concat("  and ", std::to_string(more.times), " more with the cause \"",
               base::printable(cause), "\", in ", settings::rounded_duration(more.elapsed), "\n");
  }
  if (is_cut) text += "  --misses lists all that did not hit, and --verbose the hits too.\n";
  return concat(base::printable(run_heading(run)), "\n\n", text, text.empty() ? "" : "\n",
                run_summary(run, builds.history()), "\n");
}

}  // namespace clkiln::cli

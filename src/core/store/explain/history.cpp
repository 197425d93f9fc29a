#include "core/store/explain/history.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.hpp"
#include "core/store/key_note.hpp"

namespace clkiln::explain {
namespace {

using store::Event;
using store::Outcome;

using Build = History::PastBuild;

std::size_t fields_apart(const Build& a, const Build& b) {
  std::vector<base::Digest> apart;
  std::ranges::set_symmetric_difference(a.digests, b.digests, std::back_inserter(apart));
  return apart.size();
}

bool is_of_run(const Build& build, const Event& miss) {
  return build.event != nullptr && build.event->run == miss.run;
}

enum class Runs { kAny, kOthers };

/// Of the last few of `builds` before `missed`; the latest, if several differ as little.
const Build* least_apart(const std::vector<const Build*>& builds, const Build& missed, Runs runs) {
  constexpr std::size_t kMostCompared = 32;
  const Event& miss = *missed.event;
  // The journal's order tells what came first. An entry has only its time, which may be wrong.
  auto place = std::ranges::partition_point(
      builds, [&](const Build* build) { return build->event == nullptr || build->event < &miss; });
  const base::Time now = base::now();
  const Build* nearest = nullptr;
  std::size_t least = 0;
  for (std::size_t compared = 0; place != builds.begin() && compared < kMostCompared;) {
    const Build& build = **--place;
    if (runs == Runs::kOthers && is_of_run(build, miss)) continue;
    if (build.event == nullptr && build.time >= miss.time && build.time <= now) continue;
    if (build.key.digest == miss.key.digest) continue;
    ++compared;
    const std::size_t apart = fields_apart(build, missed);
    if (nearest != nullptr && apart >= least) continue;
    nearest = &build;
    least = apart;
  }
  return nearest;
}

}  // namespace

History::History(const store::Disk& disk, store::Records records, ReadEntries read_entries)
    : disk_(disk), records_(std::move(records)), read_entries_(std::move(read_entries)) {
  for (const Event& event : events()) {
    if (event.tier != store::Tier::kMemory) by_key_[event.key.digest].push_back(&event);
  }
}

const Event* History::last_event_before(const Event& miss) const {
  const auto found = by_key_.find(miss.key.digest);
  if (found == by_key_.end()) return nullptr;
  const Event* last = nullptr;
  for (auto place = std::ranges::lower_bound(found->second, &miss);
       place != found->second.begin();) {
    const Event* event = *--place;
    if (last != nullptr && event->time < last->time - last->elapsed) break;
    // An error in storing is recorded while its build is still under way.
    if (event->outcome == Outcome::kError) {
      const bool is_its_own = event->run == miss.run && event->time >= miss.time - miss.elapsed;
      if (is_its_own || event->error == store::ErrorKind::kOther) continue;
      return event;
    }
    if (last == nullptr) last = event;
    if (last->outcome != Outcome::kMiss || !last->reason.empty()) break;
  }
  return last;
}

const Event* History::last_miss_before(const Event& miss) const {
  const Event* last = nullptr;
  for (const Event* event : by_key_.at(miss.key.digest)) {
    if (event < &miss && event->outcome == Outcome::kMiss) last = event;
  }
  return last;
}

const Event* History::build_behind(const Event& error) const {
  const auto found = by_key_.find(error.key.digest);
  if (error.key.digest == base::Digest{} || found == by_key_.end()) return nullptr;
  const auto build = std::ranges::find_if(
      found->second, [](const Event* event) { return event->outcome != Outcome::kError; });
  return build == found->second.end() ? nullptr : *build;
}

void History::add(PastBuild build) {
  base::Writer program;
  for (const key::Field& field : build.key.fields) {
    if (field.name == "source" || field.name == "il" || field.name == "input") {
      program.digest(field.digest);
    }
    if (field.name == "options") build.options = field.digest;
    build.digests.push_back(field.digest);
  }
  build.program = base::digest_of(program.bytes());
  std::ranges::sort(build.digests);
  const PastBuild* added = &builds_.emplace_back(std::move(build));
  by_event_[added->event] = added;
  by_program_[added->program].push_back(added);
  by_program_and_options_[{added->program, added->options}].push_back(added);
  by_kernels_[added->kernels].push_back(added);
}

void History::gather_entries() {
  const auto has_fields = [](const Event* event) { return !event->key.fields.empty(); };
  std::vector<PastBuild> found = read_entries_ ? read_entries_() : std::vector<PastBuild>();
  std::erase_if(found, [&](const PastBuild& build) {
    const auto known = by_key_.find(build.key.digest);
    return known != by_key_.end() && std::ranges::any_of(known->second, has_fields);
  });
  std::ranges::stable_sort(found, {}, &PastBuild::time);
  for (PastBuild& build : found) add(std::move(build));
}

void History::gather_builds() {
  gather_entries();
  for (const Event& event : events()) {
    if (event.outcome != Outcome::kMiss) continue;
    const store::EntryPtr entry =
        event.may_lack_headers ? disk_.find_entry(event.key.digest).entry : nullptr;
    add({entry ? entry->key : event.key, event.time, &event, event.kernels,
         event.may_lack_headers && !entry});
  }
}

const History::PastBuild& History::build_of(const Event& miss) {
  if (builds_.empty()) gather_builds();
  return *by_event_.at(&miss);
}

const History::PastBuild* History::nearest_to(const Event& miss) {
  const PastBuild& missed = build_of(miss);
  const PastBuild* nearest = nearest_here(missed);
  if (nearest != nullptr && nearest->program == missed.program &&
      nearest->options == missed.options)
    return nearest;
  std::optional<store::KeyNote> note = store::read_key_note(disk_, miss.key);
  if (!note || note->key.digest == miss.key.digest) return nearest;
  return &notes_.emplace_back(PastBuild{std::move(note->key), note->created});
}

const History::PastBuild* History::nearest_here(const PastBuild& missed) {
  const Event& miss = *missed.event;
  const PastBuild* nearest = least_apart(by_program_.at(missed.program), missed, Runs::kAny);
  if (nearest == nullptr) {
    if (miss.kernels.empty()) return nullptr;
    nearest = least_apart(by_kernels_.at(miss.kernels), missed, Runs::kOthers);
    // An entry does not say which run made it, and the journal may have forgotten the start of this
    // one.
    const bool may_be_of_this_run = nearest != nullptr && nearest->event == nullptr &&
                                    records_.lacks_older && events().front().run == miss.run;
    return may_be_of_this_run ? nullptr : nearest;
  }
  if (!is_of_run(*nearest, miss)) return nearest;
  // Other options a moment ago are not the cause, if an earlier run built with these very options.
  const PastBuild* counterpart = least_apart(
      by_program_and_options_.at({missed.program, missed.options}), missed, Runs::kOthers);
  return counterpart != nullptr ? counterpart : nearest;
}

std::size_t History::runs_with_a_new(std::string_view field, const Event& miss) {
  constexpr std::size_t kMostRuns = 10;
  const auto [streak, is_new] =
      streaks_.try_emplace({miss.run, miss.application, miss.kernels, std::string(field)});
  if (!is_new) return streak->second;
  std::map<base::Digest, std::string_view> run_of_value;
  std::set<std::string_view> runs;
  for (const Event* next = &miss + 1; next != events().data() && runs.size() < kMostRuns; --next) {
    const Event& event = *std::prev(next);
    if (event.kernels != miss.kernels || event.application != miss.application) continue;
    if (event.outcome == Outcome::kHit && event.tier != store::Tier::kMemory) break;
    const auto value = std::ranges::find(event.key.fields, field, &key::Field::name);
    if (value == event.key.fields.end()) continue;
    if (run_of_value.emplace(value->digest, event.run).first->second != event.run) break;
    runs.insert(event.run);
  }
  return streak->second = runs.size();
}

}  // namespace clkiln::explain

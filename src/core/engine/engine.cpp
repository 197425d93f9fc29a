#include "core/engine/engine.hpp"

#include <algorithm>
#include <set>

#include "core/key/bypass.hpp"
#include "core/service/client/tasks.hpp"
#include "core/store/key_note.hpp"

namespace clkiln::engine {
namespace {

std::vector<Target*> missing_in(Build& build) {
  std::vector<Target*> targets = build.targets();
  std::erase_if(targets, [](const Target* target) { return target->found.entry != nullptr; });
  return targets;
}

base::Digest key_of_candidate(const Target& target, unsigned number) {
  return number == 0 ? target.key.digest : key::candidate_key(target.key.fields, number).digest;
}

/// Returns whether it is the target's entry.
bool consider(Build& build, Target& target, store::Found found) {
  if (found.entry && !build.accepts(target, *found.entry)) {
    target.has_rejected = true;
  } else if (found.entry || !target.found.miss.is_explained()) {
    target.found = std::move(found);
  }
  return target.found.entry != nullptr;
}

/// The steps of one build, for its timeline. It takes its memory beforehand: once the compiler has
/// been called, nothing may fail for lack of that.
class Timeline {
 public:
  explicit Timeline(Build& build) : targets_(build.targets()) {
    constexpr std::size_t kMostSteps = 6;
    for (Target* target : targets_) target->steps.reserve(kMostSteps);
  }

  /// Leaves out a step that was over at once.
  void step(const char* name, base::Action action) const {
    constexpr base::Duration kAtOnce = std::chrono::microseconds(100);
    const base::Time start = base::now();
    const base::Stopwatch watch;
    action();
    for (Target* target : targets_) {
      if (watch.elapsed() > kAtOnce) target->steps.push_back({name, start, watch.elapsed()});
    }
  }

 private:
  std::vector<Target*> targets_;
};

}  // namespace

void Engine::run(Build& build) {
  const base::Stopwatch watch;
  const Build::Steps steps = build.steps();
  const Timeline timeline(build);
  Leases leases;

  find_locally(store_.cache, build);
  if (steps.looks_ahead) note_arrival(build);
  if (!missing_in(build).empty() && steps.leases_and_fetches) {
    timeline.step("wait", [&] { take_leases(build, leases); });
    find_locally(store_.cache, build);  // Whoever held a lease may have stored the entry.
    timeline.step("fetch", [&] {
      for (Target* target : missing_in(build))
        fetch(build, *target, settings().lease_timeout - watch.elapsed(), leases);
    });
    compile_ahead(build, leases);
  }
  if (!missing_in(build).empty()) timeline.step("compile", [&] { build.compile_some(); });

  std::optional<std::string> refusal;
  if (missing_in(build).empty()) {
    leases.clear();
    if (steps.looks_ahead) credit_remotes(build);
    if (steps.loads) timeline.step("load", [&] { refusal = build.load(); });
    if (!refusal) return;
  }
  timeline.step("compile", [&] {
    // Until the source has compiled, a refusal may have been the caller's fault.
    if (build.compile() && refusal) drop_refused(build, *refusal);
  });
  timeline.step("store", [&] { build.capture(); });
}

void Engine::note_arrival(Build& build) {
  for (Target* target : build.targets()) {
    target->place = lookahead_.note(*target);
    target->would_be_compiled =
        would_be_compiled(store_, build.own_caches(*target), target->key.digest);
  }
}

// An entry that was fetched ahead has come from a remote, for the first build that takes it.
void Engine::credit_remotes(Build& build) const {
  for (Target* target : build.targets()) {
    store::Found& found = target->found;
    if (found.tier != store::Tier::kMemory && found.entry->provenance != store::Provenance::kOwn &&
        store_.cache.disk().remove(store::Item::kUnused, found.entry->key.digest))
      found.tier = store::Tier::kRemote;
  }
}

Engine::Engine(const settings::LoadedSettings& settings, std::size_t memory_size)
    : store_(settings.values, memory_size) {
  for (const std::string& problem : settings.problems) store::log_fault(settings.values, problem);
  if (settings.values.mode != settings::Mode::kOff && store_.folder.problem())
    store::log_fault(settings.values, store_.folder.problem()->what());
}

void find_locally(store::LocalCache& cache, Build& build) {
  using Use = store::Disk::Use;
  for (Target* target : missing_in(build)) {
    // A candidate is used only once it is accepted.
    const Use use = target->candidates == 1 ? Use::kYes : Use::kNo;
    for (unsigned number = 0; number < target->candidates; ++number) {
      const base::Digest key = key_of_candidate(*target, number);
      if (!consider(build, *target, cache.find(key, use))) continue;
      if (use == Use::kNo && cache.writable()) cache.disk().note_use(store::Item::kEntry, key);
      break;
    }
    if (!target->found.entry && cache.gave_up(target->key.digest))
      throw key::Bypass(key::Reason::kRefusedBinary, target->device_name);
  }
}

// Waits, up to `lease_timeout` in all, for any process here that compiles a missing key. Also while
// a capture is pending: the driver cache that served its owner may be gone.
void Engine::take_leases(Build& build, Leases& leases) const {
  if (!store_.cache.writable() || os::open_files_are_scarce()) return;
  const base::Stopwatch waited;
  for (const Target* target : missing_in(build)) {
    leases.emplace_back(std::in_place_type<os::FileLock>,
                        store_.folder.lock_path(base::to_hex(target->key.digest)),
                        settings().lease_timeout - waited.elapsed());
  }
}

// Under the local lease, so that one process asks for all of this host's. Candidates are asked for
// in turn, each from every remote that has it, up to the first that none has. The fleet's lease
// comes with that answer. By then another host may have put its entry under a number that was
// passed.
void Engine::fetch(Build& build, Target& target, base::Duration patience, Leases& leases) {
  using service::LeaseUse;
  const base::Stopwatch waited;
  service::FetchRequest request{
      .wants_supplement = target.may_gain_supplement,
      .place = target.place,
      .key_note = build.steps().looks_ahead ? store::key_note_id(target.key) : std::nullopt};
  for (unsigned number = 0; number < target.candidates; ++number)
    request.candidates.push_back(key_of_candidate(target, number));
  std::set<base::Time> seen;
  bool may_wait = !target.is_captured_later;
  bool holds_lease = false;
  for (unsigned number = 0; !target.found.entry;) {
    request.key = key_of_candidate(target, number);
    request.lease = may_wait && request.first_remote == 0 ? LeaseUse::kTake : LeaseUse::kNone;
    request.patience = patience - waited.elapsed();
    service::Fetched fetched = remotes_.fetch(request);
    request.key_note.reset();
    const bool may_have_passed_one = fetched.has_waited || fetched.lease.is_held();
    holds_lease = holds_lease || fetched.lease.is_held();
    leases.emplace_back(std::move(fetched.lease));
    const store::EntryPtr entry = fetched.found.entry;
    if (consider(build, target, std::move(fetched.found))) store_.cache.put(target.found.entry);
    // A second wait is worth it only if the first has brought something.
    if (entry && seen.insert(entry->created).second) may_wait = !holds_lease;
    if (entry || request.first_remote != 0) {
      request.first_remote = fetched.next_remote;
      if (request.first_remote == 0) ++number;
    } else if (may_have_passed_one && number > 0) {
      number = 0;
      may_wait = false;
    } else {
      break;
    }
  }
}

void Engine::compile_ahead(Build& build, const Leases& leases) {
  for (const auto& lease : leases) {
    // The wait was in vain: guesses get no core on this machine.
    const auto* lock = std::get_if<os::FileLock>(&lease);
    if (lock != nullptr && lock->state() == os::FileLock::State::kBusy) lookahead_.stop();
  }
  for (const Target* target : missing_in(build)) {
    if (target->place) lookahead_.compile_ahead(*target, [&] { return build.device_of(*target); });
  }
}

void Engine::drop_refused(Build& build, const std::string& refusal) {
  for (Target* target : build.targets()) {
    const store::Entry& entry = *target->found.entry;
    store_.log.record_error("the driver refused the entry with " + refusal, entry.key.digest);
    store_.cache.refuse(entry.key.digest, entry.created);
    target->found = {.miss = {store::MissReason::kRefused, refusal}};
  }
}

void Engine::record(const Target& target, store::Event event) {
  const store::Found& found = target.found;
  event.device_name = target.device_name;
  event.steps = target.steps;
  if (target.compiled) {
    if (target.place) lookahead_.note_compile(*target.place, target.compile_time);
    event.outcome = store::Outcome::kMiss;
    event.key = target.key;
    event.compile_time = target.compile_time;
    event.reason = id_of(found.miss.reason);
    event.detail = found.miss.detail;
    event.saved = note_compiler_start();
  } else {
    event.outcome = store::Outcome::kHit;
    event.key = {found.entry->key.digest};
    event.tier = found.tier;
    event.compile_time = found.entry->compile_time;
    if (target.would_be_compiled) event.saved = time_saved(*found.entry, event.elapsed);
  }
  store_.log.record(std::move(event));
}

bool store_entry(store::Store& store, Target& target, store::Entry entry) {
  entry.key = target.key;
  target.found.entry = std::make_shared<const store::Entry>(std::move(entry));
  if (!store.cache.put(target.found.entry)) return false;
  service::queue_upload(store, *target.found.entry);
  return true;
}

bool add_to_entry(store::Store& store, const store::Entry& entry,
                  const std::function<bool(store::Supplement&)>& change) {
  const store::EntryPtr changed = store.cache.supplement(entry, [&](store::Supplement& supplement) {
    supplement.provenance = is_untrusted(entry) || is_untrusted(supplement)
                                ? store::Provenance::kUntrusted
                                : store::Provenance::kOwn;
    supplement.add_source(entry.signature);
    supplement.add_source(std::exchange(supplement.signature, {}));
    return change(supplement);
  });
  if (changed) service::queue_upload(store, *changed);
  return changed != nullptr;
}

}  // namespace clkiln::engine

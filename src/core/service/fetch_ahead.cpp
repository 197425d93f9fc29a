#include "core/service/fetch_ahead.hpp"

#include <algorithm>
#include <iterator>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "core/remote/orders.hpp"
#include "core/service/client/remotes.hpp"
#include "os/lock.hpp"

namespace clkiln::service {
namespace {

constexpr std::size_t kMostPasses = 8;
constexpr std::size_t kKeysAtOnce = 48;
/// Each new connection reads all the authorities' certificates, which costs as much as a round
/// trip.
constexpr std::size_t kTlsConnections = 8;
/// Enough for a web server that is near, and few enough for one that listens with a backlog of
/// five.
constexpr std::size_t kFewestConnections = 4;
/// A run's guesses fill no more than this part of `max_size`, so wrong ones evict little.
constexpr std::uint64_t kPartOfCache = 8;

bool uses_tls(const std::shared_ptr<remote::Remote>& remote) {
  return remote->address().tls || remote->address().location.starts_with("https:");
}

}  // namespace

FetchReply FetchAhead::answer(const FetchRequest& request, Fetch& fetch) {
  std::unique_lock lock(mutex_);
  if (request.place && fleet_.trust.reads() && !fleet_.remotes.empty())
    follow(request.key, *request.place);
  const auto is = [&](State state) {
    const auto known = states_.find(request.key);
    return known != states_.end() && known->second == state;
  };
  guess_ended_.wait(lock, [&] { return !is(State::kUnderWay); });
  const bool is_stored = is(State::kStored) && request.first_remote == 0;
  const base::Digest stored_as = is_stored ? stored_as_.at(request.key) : base::Digest();
  if (std::ranges::any_of(passes_, [](const auto& pass) { return !pass.second.is_over; }))
    states_[request.key] = State::kTaken;
  const auto piped = pipelines_.extract(request.key);
  lock.unlock();

  // It may have come just after the application looked.
  if (const store::EntryPtr entry = is_stored ? store_.cache.find(stored_as).entry : nullptr) {
    return {.kind = FetchReply::Kind::kHit,
            .entry = store::encode_entry(*entry),
            .signature = entry->signature,
            .provenance = entry->provenance,
            .supplement = entry->supplement ? store::encode_supplement(*entry->supplement) : "",
            .key = stored_as,
            .next_remote = fleet_.remotes.size() > 1 ? 1U : 0U};
  }
  return fetch.run(piped ? piped.mapped().get() : nullptr);
}

void FetchAhead::follow(const base::Digest& key, const PlaceInOrder& place) {
  if (const auto known = passes_.find(place.id()); known != passes_.end()) {
    Pass& pass = known->second;
    pass.unexpected =
        pass.names.empty() || pass.names.contains(place.program) ? 0 : pass.unexpected + 1;
    if (pass.unexpected == store::kMostUnexpected) pass.is_over = true;
  } else if (passes_.size() < kMostPasses) {
    Pass& pass = passes_[place.id()];
    pass.first_key = key;
    pass.place = place;
    pass.thread = std::jthread([this, &pass] { run(pass); });
    ++running_;
  }
}

void FetchAhead::run(Pass& pass) noexcept {
  bool has_fetched = false;
  store::log_failure(store_.settings, "fetching ahead stopped: ", [&] {
    // The application's other processes, as in an MPI job, would only repeat the work.
    const os::FileLock alone(
        store_.folder.lock_path("fetch-ahead-" + base::to_hex(pass.place.id())));
    const auto order = alone.may_proceed() ? find_order(pass) : std::nullopt;
    for (unsigned candidate = 0; order && candidate < pass.place.candidates; ++candidate) {
      const std::vector<base::Digest> all = keys_to_fetch(pass, *order, candidate);
      for (std::span rest(all); !rest.empty() && !pass.is_over && os::is_running(application_);) {
        const std::span batch = rest.first(std::min(rest.size(), kKeysAtOnce));
        rest = rest.subspan(batch.size());
        has_fetched = true;
        fetch_together(pass, {batch.begin(), batch.end()});
      }
    }
  });
  if (has_fetched) std::ranges::for_each(fleet_.remotes, &remote::Remote::close_idle_connections);
  pass.is_over = true;
  --running_;
}

// The one on disk, if it has the key that is needed now. It is not replaced while it is this host's
// own, which knows the recordings here and may wait for its upload.
std::optional<store::Order> FetchAhead::find_order(Pass& pass) {
  const store::Disk& disk = store_.cache.disk();
  const auto is_needed_now = [&](const store::Order::Program& program) {
    return program.key_on(pass.place.device_fields) == pass.first_key;
  };
  auto order = store::read_order(disk, pass.place.order, store::Disk::Use::kYes);
  if (!order || std::ranges::none_of(order->programs, is_needed_now)) {
    pass.has_asked = true;
    if (auto fetched = fetch_order(fleet_, pass.place.order)) {
      store::adopt_order(disk, *fetched, store_.settings.max_size);
      order = std::move(fetched);
    }
  }
  if (!order) return order;
  const std::lock_guard lock(mutex_);
  for (const store::Order::Program& program : order->programs) pass.names.insert(program.name());
  return order;
}

std::vector<base::Digest> FetchAhead::keys_to_fetch(const Pass& pass, const store::Order& order,
                                                    unsigned candidate) {
  const auto is_here = [&](const base::Digest& key) {
    const std::lock_guard lock(mutex_);
    // A remote's candidate need not be the one that has its number here.
    return stored_as_.contains(key) ||
           (!pass.place.has_rejected && store_.cache.disk().contains(store::Item::kEntry, key));
  };
  std::vector<base::Digest> keys;
  for (const store::Order::Program& program : order.after(pass.place.program)) {
    const std::vector<key::Field>& device = pass.place.device_fields;
    if (candidate > 0 && !is_here(program.key_on(device, candidate - 1))) continue;
    const base::Digest key = program.key_on(device, candidate);
    if (!is_here(key) && store_.cache.refusals(key) == 0) keys.push_back(key);
  }
  return keys;
}

std::size_t FetchAhead::connections(const Pass& pass, std::size_t keys) {
  const remote::Remote& first = *fleet_.remotes.front();
  if (first.address().is_web() && keys > kFewestConnections) {
    // With the order on disk, nothing may have shown yet how far the server is.
    if (!pass.has_asked && !first.is_far().has_value()) fetch_order(fleet_, pass.place.order);
    if (!first.is_far().value_or(false)) return kFewestConnections;
  }
  return std::ranges::any_of(fleet_.remotes, uses_tls) ? kTlsConnections : kKeysAtOnce;
}

// What a pipeline does not bring is fetched side by side: another node of a cluster may have it, or
// another remote.
void FetchAhead::fetch_together(Pass& pass, std::vector<base::Digest> keys) {
  remote::Remote& first = *fleet_.remotes.front();
  const auto pipeline = std::make_shared<remote::Pipeline>(first);
  std::vector<base::Digest> last_names = keys;
  if (first.has_pipelines()) {
    std::unique_lock lock(mutex_);
    std::erase_if(keys, [&](const base::Digest& key) { return states_.contains(key); });
    for (const base::Digest& key : keys) pipelines_[key] = pipeline;
    pipeline->ask(keys);
    lock.unlock();
    last_names = pass.place.wants_supplements ? ask_for_supplements(*pipeline, keys) : keys;
  }
  base::for_each_in_parallel(keys.size(), connections(pass, keys.size()), [&](std::size_t i) {
    // Until it has come a build may take it over, and so wait for no other entry.
    pipeline->await(last_names[i]);
    if (pipeline->has_failed()) pass.is_over = true;
    fetch_one(pass, keys[i], *pipeline);
  });
  pipeline->finish();  // Or a build that still holds it would wait for that.
  if (pipeline->has_failed()) pass.is_over = true;
  const std::lock_guard lock(mutex_);
  for (const base::Digest& key : keys) pipelines_.erase(key);
}

// A supplement's name follows from its entry, so they take a second round trip.
std::vector<base::Digest> FetchAhead::ask_for_supplements(remote::Pipeline& pipeline,
                                                          std::vector<base::Digest> keys) const {
  std::vector<base::Digest> supplements;
  for (base::Digest& key : keys) {
    const remote::Answer bytes = pipeline.await(key).value_or(std::nullopt);
    if (!bytes) continue;
    // The entry's own fetch reports a rejection.
    base::error_from<remote::Rejection>([&] {
      const store::Entry entry = unpack_entry(fleet_.trust.open(*bytes, key));
      if (entry.machine_code.empty())
        key = supplements.emplace_back(store::supplement_id(key, entry.created));
    });
  }
  pipeline.ask(supplements);
  return keys;
}

void FetchAhead::fetch_one(Pass& pass, const base::Digest& key,
                           const remote::Pipeline& pipeline) noexcept {
  bool is_own = false;
  bool is_new = false;
  store::EntryPtr stored;
  const base::Stopwatch watch;
  const bool is_sound = store::log_failure(store_.settings, "fetching ahead stopped: ", [&] {
    if (const std::lock_guard lock(mutex_);
        pass.is_over || !states_.try_emplace(key, State::kUnderWay).second) {
      return;
    }
    is_own = true;
    const FetchRequest request{.key = key, .wants_supplement = pass.place.wants_supplements};
    FetchReply reply = Fetch(fleet_, request, Asker::kGuess).run(&pipeline);
    const std::uint64_t bytes = bytes_fetched_ += reply.entry.size() + reply.supplement.size();
    const std::uint64_t room = store_.settings.max_size / kPartOfCache;
    const bool is_hit = reply.kind == FetchReply::Kind::kHit;
    if ((room != 0 && bytes > room) ||
        (!is_hit && reply.miss.reason == store::MissReason::kRemoteFailed)) {
      pass.is_over = true;
    } else if (is_hit && reply.errors.empty()) {  // Else the build's own fetch records them.
      store::EntryPtr entry = accept_entry(std::move(reply)).entry;
      const store::CandidatePlace place = store_.cache.place_for(*entry);
      if (place.holds_the_like_of(*entry)) {
        stored = place.present;
        return;
      }
      if (store_.cache.writable())
        store_.cache.disk().write(store::Item::kUnused, place.key.digest, "");
      is_new = store_.cache.put(entry);
      if (is_new) stored = entry;
    }
  });
  if (!is_sound) pass.is_over = true;
  if (!is_own) return;
  if (is_new) {
    store_.log.note_work(store::Remark::Kind::kFetchedAhead, "fetch ahead", stored->key.digest,
                         watch.elapsed());
  }
  const std::lock_guard lock(mutex_);
  states_[key] = stored ? State::kStored : State::kTaken;
  if (stored) stored_as_[key] = stored->key.digest;
  guess_ended_.notify_all();
}

}  // namespace clkiln::service

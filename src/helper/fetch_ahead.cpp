#include "helper/fetch_ahead.hpp"

#include <algorithm>
#include <iterator>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "client/remotes.hpp"
#include "os/lock.hpp"
#include "remote/orders.hpp"

namespace clkiln::helper {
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

bool uses_tls(const remote::Remote& remote) {
  return remote.address().tls || remote.address().location.starts_with("https:");
}

std::size_t most_connections(const remote::Fleet& fleet) {
  return std::ranges::any_of(fleet.remotes, uses_tls) ? kTlsConnections : kKeysAtOnce;
}

/// What is asked for to fetch a key, in turn.
std::vector<base::Digest> names_for(const base::Digest& key, const client::Outlook& outlook) {
  if (!outlook.wants_supplements) return {key};
  return {key, store::latest_supplement_id(key)};
}

}  // namespace

client::FetchReply FetchAhead::answer(const client::FetchRequest& request, remote::Fetch& fetch) {
  std::unique_lock lock(mutex_);
  const bool looks_ahead = request.outlook && fleet_.trust.reads() && !fleet_.remotes.empty();
  const bool is_first = looks_ahead && passes_.empty();
  if (is_first) {
    // The order, the entry and its supplement are asked for at once, so that the application
    // loads its first program while the rest are on their way.
    fleet_.remotes.front().open_first_sockets(request.wants_supplement ? 3 : 2);
    fetch.guess_supplement();
  }
  if (looks_ahead) follow(request);
  const auto is = [&](State state) {
    const auto known = states_.find(request.key);
    return known != states_.end() && known->second == state;
  };
  landed_.wait(lock, [&] { return !is(State::kUnderWay); });
  const bool is_stored = is(State::kStored);
  if (std::ranges::any_of(passes_, [](const auto& pass) { return !pass.second.is_over; }))
    states_[request.key] = State::kTaken;
  const auto piped = pipelines_.extract(request.key);
  lock.unlock();

  // It may have come just after the application looked.
  if (const store::EntryPtr entry = is_stored ? store_.cache.find(request.key).entry : nullptr) {
    return {.kind = client::FetchReply::Kind::kHit,
            .entry = store::encode_entry(*entry),
            .signature = entry->signature,
            .provenance = entry->provenance,
            .supplement = entry->supplement ? store::encode_supplement(*entry->supplement) : ""};
  }
  client::FetchReply reply = fetch.run(piped ? piped.mapped().get() : nullptr);
  if (is_first) fleet_.remotes.front().close_first_sockets();
  return reply;
}

void FetchAhead::follow(const client::FetchRequest& request) {
  const base::Digest id = request.outlook->id();
  if (const auto known = passes_.find(id); known != passes_.end()) {
    Pass& pass = known->second;
    const bool is_stray = !pass.names.empty() && !pass.names.contains(request.outlook->program);
    pass.strays = is_stray ? pass.strays + 1 : 0;
    if (pass.strays == store::kMostStrays) pass.is_over = true;
  } else if (passes_.size() < kMostPasses) {
    Pass& pass = passes_[id];
    pass.first = request;
    try {
      pass.thread = std::jthread([this, &pass](const std::stop_token& stop) { run(pass, stop); });
    } catch (const std::system_error&) {
      pass.is_over = true;  // The process is out of threads.
    }
  }
}

void FetchAhead::run(Pass& pass, const std::stop_token& stop) noexcept {
  const std::stop_callback end(stop, [&] { pass.is_over = true; });
  try {
    // The application's other processes, as in an MPI job, would only repeat the work.
    const os::FileLock alone(
        store_.folder.lock_path("fetch-ahead-" + base::to_hex(pass.first.outlook->id())));
    const auto order = alone.may_proceed() ? find_order(pass) : std::nullopt;
    const auto all = order ? keys_to_fetch(pass, *order) : std::vector<base::Digest>();
    if (pass.connections == 0) {
      // The order was on disk, so nothing has shown how far the server is.
      const bool is_web = fleet_.remotes.front().address().is_web();
      pass.connections = is_web ? kFewestConnections : most_connections(fleet_);
      if (is_web && all.size() > kFewestConnections) fetch_order_and_connect(pass);
    }
    for (std::span rest(all); !rest.empty() && !pass.is_over && os::is_running(pass.first.asker);) {
      const std::span batch = rest.first(std::min(rest.size(), kKeysAtOnce));
      rest = rest.subspan(batch.size());
      fetch_together(pass, {batch.begin(), batch.end()});
    }
  } catch (const std::exception& error) {
    store::log_line(store_.settings, base::concat("fetching ahead stopped: ", error.what()));
  }
  for (remote::Remote& remote : fleet_.remotes) remote.close_spare_connections();
  pass.is_over = true;
}

// The one on disk, if it has the key that is needed now. It is not replaced while it is this host's
// own, which knows the recordings here and may wait for its upload.
std::optional<store::Order> FetchAhead::find_order(Pass& pass) {
  const client::FetchRequest& request = pass.first;
  const client::Outlook& outlook = *request.outlook;
  const store::Disk& disk = store_.cache.disk();
  const auto is_needed_now = [&](const store::Order::Program& program) {
    return program.key_on(outlook.device_fields) == request.key;
  };
  auto here = store::read_order(disk, outlook.order, store::Disk::Use::kYes);
  if (here && std::ranges::any_of(here->programs, is_needed_now)) return here;
  auto fetched = fetch_order_and_connect(pass);
  if (!fetched) return here;
  store::adopt_order(disk, *fetched, store_.settings.max_size);
  return fetched;
}

// A web server gets the more connections, the longer it takes.
std::optional<store::Order> FetchAhead::fetch_order_and_connect(Pass& pass) {
  remote::Remote& first = fleet_.remotes.front();
  const std::size_t most = pass.connections = most_connections(fleet_);
  std::jthread connector;
  if (first.address().is_web()) {
    connector = std::jthread([&](const std::stop_token& stop) {
      pass.connections = std::max(first.open_spare_sockets(most, stop), kFewestConnections);
    });
  }
  return remote::fetch_order(fleet_, pass.first.outlook->order);
}

std::vector<base::Digest> FetchAhead::keys_to_fetch(Pass& pass, const store::Order& order) {
  const client::Outlook& outlook = *pass.first.outlook;
  std::vector<base::Digest> keys;
  for (const store::Order::Program& program : order.after(outlook.program)) {
    const base::Digest key = program.key_on(outlook.device_fields);
    if (!store_.cache.disk().contains(store::Item::kEntry, key) && store_.cache.refusals(key) == 0)
      keys.push_back(key);
  }
  const std::lock_guard lock(mutex_);
  for (const store::Order::Program& program : order.programs) pass.names.insert(program.name());
  return keys;
}

// What a pipeline does not bring is fetched side by side: another node of a cluster may have it, or
// another remote.
void FetchAhead::fetch_together(Pass& pass, std::vector<base::Digest> keys) {
  const client::Outlook& outlook = *pass.first.outlook;
  remote::Remote& first = fleet_.remotes.front();
  const auto pipeline = std::make_shared<remote::Pipeline>(first);
  if (first.has_pipelines()) {
    const std::lock_guard lock(mutex_);
    std::erase_if(keys, [&](const base::Digest& key) { return states_.contains(key); });
    std::vector<base::Digest> names;
    for (const base::Digest& key : keys) {
      std::ranges::copy(names_for(key, outlook), std::back_inserter(names));
      pipelines_[key] = pipeline;
    }
    pipeline->ask(names);
  }
  const std::size_t connections_each =
      first.address().is_web() && outlook.wants_supplements ? 2 : 1;
  base::for_each_in_parallel(keys.size(), pass.connections / connections_each, [&](std::size_t i) {
    // Until it has come a build may take it over, and so wait for no other entry.
    pipeline->await(names_for(keys[i], outlook).back());
    if (pipeline->has_failed()) pass.is_over = true;
    fetch_one(pass, keys[i], *pipeline);
  });
  pipeline->finish();  // Or a build that still holds it would wait for that.
  if (pipeline->has_failed()) pass.is_over = true;
  const std::lock_guard lock(mutex_);
  for (const base::Digest& key : keys) pipelines_.erase(key);
}

void FetchAhead::fetch_one(Pass& pass, const base::Digest& key,
                           const remote::Pipeline& pipeline) noexcept {
  bool is_stored = false;
  try {
    if (const std::lock_guard lock(mutex_);
        pass.is_over || !states_.try_emplace(key, State::kUnderWay).second) {
      return;
    }
    const client::FetchRequest request{.key = key,
                                       .wants_supplement = pass.first.outlook->wants_supplements};
    client::FetchReply reply = remote::Fetch(fleet_, request, remote::Asker::kGuess).run(&pipeline);
    const std::uint64_t bytes = bytes_fetched_ += reply.entry.size() + reply.supplement.size();
    const std::uint64_t room = store_.settings.max_size / kPartOfCache;
    const bool is_hit = reply.kind == client::FetchReply::Kind::kHit;
    if ((room != 0 && bytes > room) ||
        (!is_hit && reply.miss.reason == store::MissReason::kRemoteFailed)) {
      pass.is_over = true;
    } else if (is_hit && reply.errors.empty()) {  // Else the build's own fetch records them.
      is_stored = store_.cache.put(client::accept_entry(key, std::move(reply)).entry);
    }
  } catch (const std::exception& error) {
    store::log_line(store_.settings, base::concat("fetching ahead stopped: ", error.what()));
    pass.is_over = true;
  }
  if (is_stored) store_.log.remark(store::Remark::Kind::kFetchedAhead, {}, key);
  const std::lock_guard lock(mutex_);
  states_[key] = is_stored ? State::kStored : State::kTaken;
  landed_.notify_all();
}

}  // namespace clkiln::helper

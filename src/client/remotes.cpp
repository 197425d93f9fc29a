#include "client/remotes.hpp"

#include <mutex>

#include "base/text.hpp"
#include "client/launch.hpp"
#include "os/system.hpp"

namespace clkiln::client {
namespace {

/// A helper that says nothing for this long has hung. One that failed is not asked for a while.
constexpr base::Duration kHelperSilence = std::chrono::seconds(5);
constexpr base::Duration kHelperBackoff = std::chrono::minutes(1);

Fetched missed(store::MissReason reason, std::string detail) {
  return {{.miss = {reason, std::move(detail)}}};
}

FetchReply await_last_reply(const os::Socket& connection, base::Duration limit) {
  for (const base::Stopwatch watch; watch.elapsed() < limit;) {
    const std::optional<std::string> message = receive_message(connection, kHelperSilence);
    if (!message) break;
    FetchReply reply = decode_fetch_reply(*message);
    if (reply.kind != FetchReply::Kind::kWorking) return reply;
  }
  throw base::Error("it did not answer");
}

}  // namespace

store::Found accept_entry(const base::Digest& key, FetchReply reply) {
  auto entry = std::make_shared<store::Entry>(store::decode_entry(std::move(reply.entry), key));
  entry->provenance = reply.provenance;
  entry->signature = std::move(reply.signature);
  if (!reply.supplement.empty()) {
    entry->supplement = std::make_shared<const store::Supplement>(
        store::decode_supplement(std::move(reply.supplement)));
  }
  return {std::move(entry), store::Tier::kRemote};
}

FleetLease::FleetLease(os::Socket connection)
    : connection_(std::move(connection)), process_(os::this_pid()) {}

// Closing is not enough: a forked child may hold the connection open.
FleetLease::~FleetLease() {
  try {
    if (connection_ && process_ == os::this_pid()) send_message(connection_, kLeaseDone, {});
  } catch (const base::Error&) {
    // The helper has gone, and its lease runs out.
  }
}

Fetched RemoteClient::fetch(const base::Digest& key, bool share_compile, bool wants_supplement,
                            base::Duration patience, const std::optional<Outlook>& outlook) {
  const settings::Settings& settings = store_.settings;
  if (settings.remote.empty() || settings.mode == settings::Mode::kRecache) return {};
  if (!os::kHasHelper) return missed(store::MissReason::kRemoteFailed, lack_of_remotes().what());
  if (store_.cache.refusals(key) > 0) return {};  // It would be the same entry again.
  if (settings.trusted_keys.empty() && settings.signing_key.empty() && !settings.trust_remote) {
    return missed(store::MissReason::kNoTrust, "set trusted_keys, or trust_remote");
  }
  if (const std::lock_guard lock(mutex_);
      since_failure_ && since_failure_->elapsed() < kHelperBackoff) {
    return missed(store::MissReason::kRemoteFailed, "the helper failed a short while ago");
  }

  // A guess may get no core for long, and the fleet must not wait for it.
  const bool is_guess = os::get_variable(kHelperVariable) == kInBackground;
  const LeaseUse use = store_.cache.writable() && !is_guess ? LeaseUse::kTake : LeaseUse::kWait;
  const FetchRequest request{
      key,    share_compile ? use : LeaseUse::kNone, patience, os::this_process(), wants_supplement,
      outlook};
  try {
    try {
      return ask_helper(request);
    } catch (const os::Error&) {
      return ask_helper(request);  // An idle helper may have left just as it was called.
    }
  } catch (const base::Error& error) {
    const std::string message = base::concat("the helper for remotes failed: ", error.what());
    store_.log.record_error(message, key);
    const std::lock_guard lock(mutex_);
    since_failure_.emplace();
    return missed(store::MissReason::kRemoteFailed, message);
  }
}

Fetched RemoteClient::ask_helper(const FetchRequest& request) {
  os::Socket connection = connect();
  send_message(connection, encode_fetch_request(request), kHelperSilence);
  FetchReply reply =
      await_last_reply(connection, request.patience + store_.settings.helper_timeout);
  for (const std::string& error : reply.errors) store_.log.record_error(error, request.key);
  if (reply.kind == FetchReply::Kind::kHit) return {accept_entry(request.key, std::move(reply))};
  store::Found found{.miss = std::move(reply.miss)};
  if (reply.kind == FetchReply::Kind::kMiss) return {std::move(found)};
  return {std::move(found), FleetLease(std::move(connection))};
}

os::Socket RemoteClient::connect() {
  std::unique_lock lock(mutex_);
  const Endpoint known = endpoint_;
  lock.unlock();
  if (os::Socket connection = known.connect()) return connection;
  if (os::Socket connection = start_server(known).connect()) return connection;
  throw base::Error("it ended at once");
}

Endpoint RemoteClient::start_server(const Endpoint& failed) {
  const base::Path helper = find_helper(store_.settings);
  if (helper.empty()) {
    throw base::Error("the clkiln command was not found", "install it, or set helper");
  }
  Endpoint endpoint = Endpoint::unique();
  const os::Socket listener = os::Socket::listen(endpoint.name);
  {
    const std::lock_guard lock(mutex_);
    if (endpoint_.name != failed.name) return endpoint_;  // Another thread was first.
    endpoint_ = endpoint;
  }
  os::Launch launch = helper_launch(helper, store_.settings, "remote");
  launch.socket = &listener;
  os::start_detached(launch);
  return endpoint;
}

}  // namespace clkiln::client

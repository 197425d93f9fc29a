#include "engine/remote_client.hpp"

#include <mutex>
#include <system_error>

#include "base/text.hpp"
#include "engine/helper.hpp"

namespace clkiln::engine {
namespace {

/// A helper that says nothing for this long has hung. One that failed is not asked for a while.
constexpr base::Duration kHelperSilence = std::chrono::seconds(5);
constexpr base::Duration kHelperRest = std::chrono::minutes(1);

Found missed(std::string_view reason, std::string detail) {
  return {.reason = std::string(reason), .detail = std::move(detail)};
}

Found accept_entry(const base::Digest& key, FetchReply reply) {
  auto entry = std::make_shared<store::Entry>(store::decode_entry(std::move(reply.entry), key));
  entry->compiled_here = false;
  entry->signature = std::move(reply.signature);
  return {std::move(entry), store::Tier::kRemote};
}

FetchReply await_last_reply(const base::Socket& connection, base::Duration limit) {
  for (const base::Stopwatch watch; watch.elapsed() < limit;) {
    const std::optional<std::string> message = receive_message(connection, kHelperSilence);
    if (!message) break;
    FetchReply reply = decode_fetch_reply(*message);
    if (reply.kind != FetchReply::Kind::kWorking) return reply;
  }
  throw std::runtime_error("it did not answer");
}

}  // namespace

FleetLease::FleetLease(base::Socket connection)
    : connection_(std::move(connection)), process_(base::this_pid()) {}

// Closing is not enough: a forked child may hold the connection open.
FleetLease::~FleetLease() {
  try {
    if (connection_ && process_ == base::this_pid()) send_message(connection_, kLeaseDone, {});
  } catch (const std::exception&) {
    // The helper has gone, and its lease runs out.
  }
}

Fetched RemoteClient::fetch(const base::Digest& key, bool share_compile, base::Duration patience) {
  const base::Settings& settings = tiers_.settings();
  if (settings.remote.empty() || settings.mode == base::Mode::kRecache) return {};
  if (tiers_.refusals(key) > 0) return {};  // It would be the same entry again.
  if (settings.trusted_keys.empty() && settings.signing_key.empty() && !settings.trust_remote) {
    return {missed(store::misses::kNoTrust, "set trusted_keys, or trust_remote")};
  }
  if (const std::lock_guard lock(mutex_); base::now() < given_up_until_) {
    return {missed(store::misses::kRemoteFailed, "the helper failed a short while ago")};
  }

  const LeaseWish wish = tiers_.stores() ? LeaseWish::kTake : LeaseWish::kWait;
  const FetchRequest request{key, share_compile ? wish : LeaseWish::kNone, patience,
                             base::this_process()};
  try {
    try {
      return ask_helper(request);
    } catch (const std::system_error&) {
      return ask_helper(request);  // An idle helper may have left just as it was called.
    }
  } catch (const std::exception& error) {
    const std::string message = base::concat("the helper for remotes failed: ", error.what());
    tiers_.record_error(message, key);
    const std::lock_guard lock(mutex_);
    given_up_until_ = base::now() + kHelperRest;
    return {missed(store::misses::kRemoteFailed, message)};
  }
}

Fetched RemoteClient::ask_helper(const FetchRequest& request) {
  base::Socket connection = connect();
  send_message(connection, encode_fetch_request(request), kHelperSilence);
  FetchReply reply =
      await_last_reply(connection, request.patience + tiers_.settings().helper_timeout);
  for (const std::string& error : reply.errors) tiers_.record_error(error, request.key);
  if (reply.kind == FetchReply::Kind::kHit) return {accept_entry(request.key, std::move(reply))};
  Found found = missed(reply.reason, std::move(reply.detail));
  if (reply.kind == FetchReply::Kind::kMiss) return {std::move(found)};
  return {std::move(found), FleetLease(std::move(connection))};
}

base::Socket RemoteClient::connect() {
  // Once a helper has gone, anybody can listen under its name.
  const auto knock = [](const Door& door) {
    base::Socket connection = door.name.empty() ? base::Socket() : base::Socket::connect(door.name);
    return connection && connection.peer() == door.opener ? std::move(connection) : base::Socket();
  };
  std::unique_lock lock(mutex_);
  const Door known = door_;
  lock.unlock();
  if (base::Socket connection = knock(known)) return connection;
  if (base::Socket connection = knock(open_door(known))) return connection;
  throw std::runtime_error("it ended at once");
}

// The socket listens before the helper starts, so nobody has to wait for it to be ready.
RemoteClient::Door RemoteClient::open_door(const Door& failed) {
  const std::string helper = find_helper(tiers_.settings());
  if (helper.empty()) {
    throw std::runtime_error("the clkiln command was not found; install it, or set helper");
  }
  Door door{"clkiln-" + base::unique_id(), base::this_pid()};
  const base::Socket listener = base::Socket::listen(door.name);
  {
    const std::lock_guard lock(mutex_);
    if (door_.name != failed.name) return door_;  // Another thread was first.
    door_ = door;
  }
  base::Launch launch = helper_launch(helper, tiers_.settings(), {"remote"});
  launch.channel = listener.descriptor();
  base::start_detached(launch);
  return door;
}

void queue_upload(const Tiers& tiers, const store::Entry& entry) {
  const base::Settings& settings = tiers.settings();
  if (!entry.compiled_here || settings.remote.empty()) return;
  if (settings.signing_key.empty() && !settings.trust_remote) return;
  try {
    const std::string helper = find_helper(settings);
    if (helper.empty()) return;
    hand_over(make_task({store::Chore::kUpload, entry.key.digest}, settings), helper, tiers);
  } catch (const std::length_error&) {
    tiers.record_error("too many uploads are pending; run clkiln push later", entry.key.digest);
  } catch (const std::exception& error) {
    tiers.record_error(base::concat("the entry was not uploaded: ", error.what()),
                       entry.key.digest);
  }
}

}  // namespace clkiln::engine

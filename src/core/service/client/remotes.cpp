#include "core/service/client/remotes.hpp"

#include <mutex>

#include "base/text.hpp"
#include "core/service/client/connection.hpp"
#include "core/service/client/launch.hpp"
#include "os/system.hpp"

namespace clkiln::service {
namespace {

/// A helper that has failed is not asked for this long.
constexpr base::Duration kHelperBackoff = std::chrono::minutes(1);

Fetched missed(store::MissReason reason, std::string detail) {
  return {{.miss = {reason, std::move(detail)}}};
}

}  // namespace

store::Found accept_entry(FetchReply reply) {
  auto entry =
      std::make_shared<store::Entry>(store::decode_entry(std::move(reply.entry), reply.key));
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
  if (!connection_ || process_ != os::this_pid()) return;
  // If the helper has gone, its lease runs out.
  base::error_from<base::Error>([&] { send_message(connection_, kLeaseDone, {}); });
}

Fetched RemoteClient::fetch(FetchRequest request) {
  const base::Digest& key = request.key;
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
  if (request.lease == LeaseUse::kTake && (is_guess || !store_.cache.writable()))
    request.lease = LeaseUse::kWait;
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
  const base::Path helper = find_helper(store_.settings);
  if (helper.empty())
    throw base::Error("the clkiln command was not found", "install it, or set helper");
  os::Socket connection = send_request(helper, store_.settings, request);
  const auto answer = await_answer(connection, request.patience + store_.settings.helper_timeout);
  if (!answer) throw Silence();
  auto reply = decode<FetchReply>(*answer);
  for (const std::string& error : reply.errors) store_.log.record_error(error, request.key);
  if (reply.kind == FetchReply::Kind::kHit) {
    const unsigned next_remote = reply.next_remote;
    return {.found = accept_entry(std::move(reply)), .next_remote = next_remote};
  }
  store::Found found{.miss = std::move(reply.miss)};
  if (reply.kind == FetchReply::Kind::kMiss)
    return {.found = std::move(found), .has_waited = reply.has_waited};
  return {std::move(found), FleetLease(std::move(connection))};
}

}  // namespace clkiln::service

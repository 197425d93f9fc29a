#include "core/service/fetcher.hpp"

#include "base/parallel.hpp"
#include "core/remote/recordings.hpp"
#include "core/remote/shared_recordings.hpp"
#include "core/service/heartbeat.hpp"

namespace clkiln::service {

Fetcher::Fetcher(CallerPtr caller, const os::ProcessId& process)
    : caller_(std::move(caller)),
      process_(process),
      fleet_(caller_->settings(), caller_->variables(),
             std::bind_front(&Caller::remote, caller_.get())),
      ahead_(caller_->store(), fleet_, process) {}

void Fetcher::answer(const FetchRequest& request, const os::Socket& client,
                     const std::function<void(const std::function<void()>&)>& await_upload) {
  since_request_ = base::Stopwatch();
  Fetch fetch(fleet_, request);
  Heartbeat heartbeat(client, [&] { fetch.cancel(); });
  const FetchReply reply = ahead_.answer(request, fetch);
  const bool wants_note =
      request.key_note && reply.kind != FetchReply::Kind::kHit && !reply.miss.is_explained();
  {
    const std::shared_lock fetching(fetching_note_);
    heartbeat.answer(encode(reply));
    if (wants_note) fetch_key_note(*request.key_note);
  }
  if (reply.kind != FetchReply::Kind::kLeased) return;
  if (!await_build(fetch, client)) return fetch.abandon_lease();
  await_upload([&] { fetch.renew_lease(); });
  fetch.release_lease();
}

void Fetcher::fetch_recordings(const std::function<std::vector<base::Digest>()>& lacking,
                               const std::function<bool(const base::Digest&)>& on_arrival) {
  constexpr std::size_t kConnections = 4;
  constexpr std::uint64_t kPartOfCache = 8;  // So that wrong guesses evict little.
  while (ahead_.is_busy()) base::sleep_for(std::chrono::milliseconds(5));
  const std::vector<base::Digest> ids = lacking();
  const store::Store& store = caller_->store();
  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<bool> goes_on = fleet_.trust.reads();
  const auto fetch_from = [&](remote::Remote& remote, const base::Digest& id) {
    bool has_come = false;
    store::log_failure(store.settings, "a recording was not fetched: ", [&] {
      const remote::Answer answer = goes_on ? remote.guess(id) : std::nullopt;
      if (!answer) return;
      keep_fetched_recording(store.cache.disk(), fleet_.trust, id, *answer);
      has_come = true;
      const std::uint64_t room = store.settings.max_size / kPartOfCache;
      if (!on_arrival(id) || (room != 0 && (bytes += answer->size()) > room)) goes_on = false;
    });
    return has_come;
  };
  for (const auto& remote : fleet_.remotes) {
    if (ids.empty() || !fetch_from(*remote, ids.front())) continue;
    base::for_each_in_parallel(ids.size() - 1, kConnections,
                               [&](std::size_t i) { fetch_from(*remote, ids[i + 1]); });
    return remote::remove_stale_notes(store.cache.disk());
  }
}

// While the application compiles.
void Fetcher::fetch_key_note(const base::Digest& id) const {
  const store::Store& store = caller_->store();
  for (const auto& remote : fleet_.remotes) {
    bool has_come = false;
    base::error_from<base::Error>([&] {  // It would only explain a miss.
      const remote::Answer bytes = store.cache.writable() ? remote->guess(id) : std::nullopt;
      if (!bytes) return;
      store.cache.disk().write(
          store::Item::kKeyNote, id,
          fleet_.trust.open(*bytes, id, remote::Parcel::Kind::kKeyNote).content);
      has_come = true;
    });
    if (has_come) return;
  }
}

void Fetcher::await_key_notes() {
  const std::lock_guard none_is_fetched(fetching_note_);
}

bool Fetcher::is_wanted() const {
  return ahead_.is_busy() ||
         (since_request_.load().elapsed() < std::chrono::minutes(2) && os::is_running(process_));
}

// False if the application died or was stopped, or took longer than anybody waits.
bool Fetcher::await_build(Fetch& fetch, const os::Socket& client) const {
  constexpr int kLongestStop = 3;  // In renewals. A tracer stops its process often, but briefly.
  int stopped = 0;
  for (const base::Stopwatch held; held.elapsed() < caller_->settings().lease_timeout;) {
    try {
      if (const auto message = receive_message(client, kLeaseRenewal, kLeaseRenewal))
        return *message == kLeaseDone;
    } catch (const base::Error&) {
      return false;
    }
    stopped = os::is_stopped(static_cast<int>(process_.pid)) ? stopped + 1 : 0;
    if (stopped == kLongestStop || !os::is_running(process_)) return false;
    fetch.renew_lease();
  }
  return false;
}

}  // namespace clkiln::service

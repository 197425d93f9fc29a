#include "core/service/fetcher.hpp"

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
  heartbeat.answer(encode(reply));
  if (reply.kind != FetchReply::Kind::kLeased) return;
  if (!await_build(fetch, client)) return fetch.abandon_lease();
  await_upload([&] { fetch.renew_lease(); });
  fetch.release_lease();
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

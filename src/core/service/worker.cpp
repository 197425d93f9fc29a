#include "core/service/worker.hpp"

#include "base/text.hpp"
#include "settings/values.hpp"

namespace clkiln::service {
namespace {

using Status = Reply::Status;

Reply last_reply(Status status, std::string reason) {
  return {.status = status, .reason = std::move(reason), .is_last = true};
}

}  // namespace

Reply Worker::ask(const WorkerRequest& request, const std::stop_token& cancel) {
  const std::string message = encode(request);
  for (;;) {
    const bool is_new = !socket_;
    Reply reply = exchange(message, cancel);
    if (reply.is_last) stop();
    if (reply.status != Status::kNeedsNewWorker || is_new) return reply;
  }
}

Reply Worker::exchange(const std::string& message, const std::stop_token& cancel) try {
  constexpr base::Duration kGlance = std::chrono::milliseconds(50);
  if (!socket_) {
    auto [ours, theirs] = os::Socket::connected_pair();
    os::start_detached({{os::program_path().string(), "helper", "worker", plan_.front},
                        plan_.variables,
                        &theirs,
                        plan_.folder});
    socket_ = std::move(ours);
  }
  send_message(socket_, message, plan_.timeout);
  for (const base::Stopwatch watch; watch.elapsed() < plan_.timeout;) {
    if (const auto reply = receive_message(socket_, kGlance, plan_.timeout))
      return decode<Reply>(*reply);
    if (cancel.stop_requested()) return last_reply(Status::kKilled, "it was cancelled");
  }
  return last_reply(Status::kTimedOut, base::concat("took longer than helper_timeout, ",
                                                    settings::duration_to_text(plan_.timeout),
                                                    "; raise that if it needs longer"));
} catch (const base::Error& error) {
  return last_reply(socket_ ? Status::kKilled : Status::kLater,
                    base::concat("its worker failed: ", error.what()));
}

void Worker::stop() {
  constexpr base::Duration kToRemoveItsFiles = std::chrono::seconds(2);
  if (!socket_) return;
  socket_.hang_up();
  static_cast<void>(socket_.other_end_gone(kToRemoveItsFiles));
  socket_ = os::Socket();
}

}  // namespace clkiln::service

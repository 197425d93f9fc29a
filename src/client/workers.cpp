#include "client/workers.hpp"

#include <atomic>
#include <memory>

#include "base/text.hpp"
#include "client/launch.hpp"
#include "settings/values.hpp"

namespace clkiln::client {
namespace {

using Status = CompileReply::Status;

std::atomic<std::size_t> workers_in_process = 0;

bool reserve_worker(std::size_t limit) {
  for (std::size_t count = workers_in_process; count < limit;) {
    if (workers_in_process.compare_exchange_weak(count, count + 1)) return true;
  }
  return false;
}

CompileReply last_reply(Status status, std::string reason) {
  return {.status = status, .reason = std::move(reason), .is_last = true};
}

}  // namespace

Worker::Worker(const base::Path& helper, const settings::Settings& settings)
    : Worker(helper_launch(helper, settings, "worker"), settings.helper_timeout) {}

CompileReply Worker::ask(const WorkerRequest& request, const std::stop_token& cancel) {
  const std::string message = encode_worker_request(request);
  for (;;) {
    const bool is_new = !socket_;
    try {
      if (is_new) start();
    } catch (const os::Error& error) {
      return {.status = Status::kLater, .reason = error.what()};
    }
    CompileReply reply = exchange(message, cancel);
    if (reply.is_last) stop();
    if (reply.status != Status::kNeedsNewWorker || is_new) return reply;
  }
}

void Worker::prepare(const PrepareRequest& request) {
  start();
  send_message(socket_, encode_worker_request(request), timeout_);
}

void Worker::start() {
  auto [ours, theirs] = os::Socket::connected_pair();
  launch_.socket = &theirs;
  os::start_detached(launch_);
  socket_ = std::move(ours);
}

CompileReply Worker::exchange(const std::string& message, const std::stop_token& cancel) {
  constexpr base::Duration kGlance = std::chrono::milliseconds(100);
  try {
    send_message(socket_, message, timeout_);
  } catch (const base::Error&) {
    // A worker that does not listen may still have said why.
  }
  try {
    for (const base::Stopwatch watch; watch.elapsed() < timeout_;) {
      const auto reply = receive_message(socket_, std::min(kGlance, timeout_), timeout_);
      if (reply) return decode_compile_reply(*reply);
      if (cancel.stop_requested()) return last_reply(Status::kKilled, "it was cancelled");
    }
    return last_reply(Status::kTimedOut, base::concat("took longer than helper_timeout, ",
                                                      settings::duration_to_text(timeout_),
                                                      "; raise that if it needs longer"));
  } catch (const os::Error&) {
    return last_reply(Status::kLater, "its worker ended with no reply");
  } catch (const base::Error& error) {
    return last_reply(Status::kCrashed, base::concat("the answer of ", launch_.arguments[0],
                                                     " cannot be read: ", error.what()));
  }
}

void Worker::stop() {
  constexpr base::Duration kToRemoveItsFiles = std::chrono::seconds(2);
  if (!socket_) return;
  socket_.hang_up();
  static_cast<void>(socket_.other_end_gone(kToRemoveItsFiles));
  socket_ = os::Socket();
}

WorkerPool::~WorkerPool() {
  for (const Worker& worker : workers_) worker.hang_up();  // So that they end side by side.
  workers_in_process -= workers_.size();
}

CompileReply WorkerPool::ask(const WorkerRequest& request) {
  const auto give_back = [this](Worker* worker) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(worker);
    returned_.notify_one();
  };
  const std::unique_ptr<Worker, decltype(give_back)> worker(take(), give_back);
  if (!worker) return {.status = Status::kFailed, .reason = "there is no room for a worker"};
  return worker->ask(request);
}

Worker* WorkerPool::take() {
  std::unique_lock lock(mutex_);
  if (idle_.empty() && reserve_worker(limit_)) {
    idle_.reserve(workers_.size() + 1);  // Giving a worker back must not fail.
    return &workers_.emplace_back(helper_, settings_);
  }
  if (workers_.empty()) return nullptr;
  returned_.wait(lock, [&] { return !idle_.empty(); });
  Worker* worker = idle_.back();
  idle_.pop_back();
  return worker;
}

}  // namespace clkiln::client

#include "core/service/client/batch.hpp"

#include <atomic>

#include "base/text.hpp"
#include "core/service/client/connection.hpp"

namespace clkiln::service {
namespace {

std::atomic<std::size_t> workers_in_process = 0;

bool reserve_worker(std::size_t limit) {
  for (std::size_t count = workers_in_process; count < limit;) {
    if (workers_in_process.compare_exchange_weak(count, count + 1)) return true;
  }
  return false;
}

}  // namespace

Batch::~Batch() {
  constexpr base::Duration kToRemoveItsFiles = std::chrono::seconds(2);
  std::erase_if(idle_, [](const os::Socket& worker) { return !worker; });
  for (const os::Socket& worker : idle_) worker.hang_up();  // So that they end side by side.
  for (const os::Socket& worker : idle_)
    static_cast<void>(worker.other_end_gone(kToRemoveItsFiles));
  workers_in_process -= borrowed_;
}

Reply Batch::compile(CompileJob job) {
  const std::string request = encode<WorkerRequest>(std::move(job));
  std::unique_lock lock(mutex_);
  idle_.reserve(borrowed_ + 1);  // Giving a worker back must not fail.
  if (idle_.empty() && reserve_worker(limit_)) {
    ++borrowed_;
    idle_.emplace_back();
  }
  if (borrowed_ == 0)
    return {.status = Reply::Status::kFailed, .reason = "there is no room for a worker"};
  returned_.wait(lock, [&] { return !idle_.empty(); });
  os::Socket worker = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();

  Reply reply = ask(worker, request);
  if (!worker) reply = ask(worker, request);  // The service may have died.
  lock.lock();
  idle_.push_back(std::move(worker));
  returned_.notify_one();
  return reply;
}

Reply Batch::ask(os::Socket& worker, const std::string& request) const {
  try {
    if (!worker) worker = send_request(helper_, settings_, Borrow{setup_});
    send_message(worker, request, kLongestSilence);
    // The service keeps the time limit, for a worker and for one that replaces it.
    const auto answer = await_answer(worker, 2 * settings_.helper_timeout + kLongestSilence);
    if (!answer) throw Silence();
    return decode<Reply>(*answer);
  } catch (const std::exception& error) {
    worker = os::Socket();
    return {.status = Reply::Status::kLater,
            .reason = base::concat("the helper failed: ", error.what())};
  }
}

}  // namespace clkiln::service

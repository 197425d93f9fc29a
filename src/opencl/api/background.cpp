#include "opencl/api/background.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "opencl/api/batch.hpp"
#include "os/process.hpp"

namespace clkiln::api {

struct Background::Threads {
  /// The one that the calling thread belongs to.
  static inline thread_local const Threads* current = nullptr;

  const int process = os::this_pid();
  std::mutex mutex;
  std::condition_variable thread_ended;
  std::deque<std::function<void()>> waiting;
  unsigned running = 0;

  void drain() {
    current = this;
    std::unique_lock lock(mutex);
    while (!waiting.empty()) {
      std::function<void()> work = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      work();
      work = nullptr;  // What it holds is released before anyone is told that all is done.
      lock.lock();
    }
    --running;
    thread_ended.notify_all();
  }
};

Background::~Background() {
  if (!threads_ || threads_.get() == Threads::current || threads_->process != os::this_pid())
    return;
  std::unique_lock lock(threads_->mutex);
  threads_->thread_ended.wait(lock, [&] { return threads_->running == 0; });
}

void Background::post(std::function<void()> work) {
  const std::shared_ptr<Threads> own = own_threads();
  const std::lock_guard lock(own->mutex);
  if (own->running < thread_limit()) {
    try {
      std::thread([own] { own->drain(); }).detach();
      ++own->running;
    } catch (const std::system_error&) {
      if (own->running == 0) throw;
    }
  }
  own->waiting.push_back(std::move(work));
}

std::shared_ptr<Background::Threads> Background::own_threads() {
  const std::lock_guard lock(mutex_);
  if (!threads_ || threads_->process != os::this_pid()) threads_ = std::make_shared<Threads>();
  return threads_;
}

}  // namespace clkiln::api

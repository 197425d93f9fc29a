#include "api/background.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "api/batch.hpp"
#include "base/process.hpp"

namespace clkiln::api {

struct Background::Crew {
  /// The one that the calling thread belongs to.
  static inline thread_local const Crew* current = nullptr;

  const int process = base::this_pid();
  std::mutex mutex;
  std::condition_variable thread_ended;
  std::deque<std::function<void()>> waiting;
  unsigned threads = 0;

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
    --threads;
    thread_ended.notify_all();
  }
};

Background::~Background() {
  if (!crew_ || crew_.get() == Crew::current || crew_->process != base::this_pid()) return;
  std::unique_lock lock(crew_->mutex);
  crew_->thread_ended.wait(lock, [&] { return crew_->threads == 0; });
}

void Background::post(std::function<void()> work) {
  const std::shared_ptr<Crew> own = crew();
  const std::lock_guard lock(own->mutex);
  if (own->threads < thread_limit()) {
    try {
      std::thread([own] { own->drain(); }).detach();
      ++own->threads;
    } catch (const std::system_error&) {
      if (own->threads == 0) throw;
    }
  }
  own->waiting.push_back(std::move(work));
}

std::shared_ptr<Background::Crew> Background::crew() {
  const std::lock_guard lock(mutex_);
  if (!crew_ || crew_->process != base::this_pid()) crew_ = std::make_shared<Crew>();
  return crew_;
}

}  // namespace clkiln::api

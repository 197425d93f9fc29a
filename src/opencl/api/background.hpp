#pragma once

#include <functional>
#include <memory>

#include "os/mutex.hpp"

namespace clkiln::api {

/// Runs work on threads that exist only while there is some. Thread-safe.
class Background {
 public:
  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  /// Waits for all the work, unless it is called from some.
  ~Background();

  /// `work` must not throw. If this throws, `work` will never run.
  void post(std::function<void()> work);

 private:
  struct Threads;
  /// This process's: a forked child inherits no threads, and starts afresh.
  std::shared_ptr<Threads> own_threads();

  os::Mutex mutex_;
  std::shared_ptr<Threads> threads_;
};

}  // namespace clkiln::api

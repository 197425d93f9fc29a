// The one place where the API's builds are run, whether one or many.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "opencl/api/compilation.hpp"
#include "os/mutex.hpp"

namespace clkiln::api {

/// Runs the compilations side by side, with workers for their compiles, and returns when all have
/// run. A compilation that throws is left for its owner to run again.
void run_batch(const BuilderPtr& builder, std::span<Compilation* const> compilations);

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

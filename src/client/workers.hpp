// Workers are the processes that call a driver for the helper: a driver may crash or hang, and it
// compiles one program at a time in a process.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "client/protocol.hpp"
#include "settings/settings.hpp"

namespace clkiln::client {

/// `automatic`, within the `max_workers` setting.
inline unsigned worker_limit(const settings::Settings& settings, unsigned automatic) {
  return settings.max_workers == 0 ? automatic : std::min(automatic, settings.max_workers);
}

/// The connection to one worker, which is started at the first request and replaced if it crashes
/// or hangs. Safe inside an application: it is no child, and it ends when this object or this
/// process does.
class Worker {
 public:
  Worker(os::Launch launch, base::Duration timeout)
      : launch_(std::move(launch)), timeout_(timeout) {}
  /// With this process's environment, and the `helper_timeout` setting.
  Worker(const base::Path& helper, const settings::Settings& settings);
  Worker(Worker&&) = default;
  Worker& operator=(Worker&&) = delete;
  ~Worker() { stop(); }

  /// Every failure of the worker is a reply. A request to `cancel` kills the worker.
  CompileReply ask(const WorkerRequest& request, const std::stop_token& cancel = {});
  /// Starts it ahead of its first request. Throws base::Error.
  void prepare(const PrepareRequest& request);
  [[nodiscard]] bool has_ended() const { return socket_.other_end_gone({}); }
  /// Tells it to end, without waiting for that.
  void hang_up() const { socket_.hang_up(); }

 private:
  void start();
  CompileReply exchange(const std::string& message, const std::stop_token& cancel);
  void stop();

  os::Launch launch_;
  base::Duration timeout_;
  os::Socket socket_;
};

/// Workers for many threads.
class WorkerPool {
 public:
  /// None is added while this process has `limit` workers, in this pool and any other.
  WorkerPool(base::Path helper, settings::Settings settings, std::size_t limit)
      : helper_(std::move(helper)), settings_(std::move(settings)), limit_(limit) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  /// Waits for a free worker, then for its reply.
  CompileReply ask(const WorkerRequest& request);

 private:
  /// Null if other pools have all that the limit allows.
  Worker* take();

  base::Path helper_;
  settings::Settings settings_;
  std::size_t limit_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::list<Worker> workers_;
  std::vector<Worker*> idle_;
};

}  // namespace clkiln::client

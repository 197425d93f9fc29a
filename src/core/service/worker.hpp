// The service's side of a worker: a process that calls a compiler, which may crash or hang.
#pragma once

#include <stop_token>

#include "core/service/client/protocol.hpp"

namespace clkiln::service {

/// It is started at the first request, and replaced if it crashes or hangs. It ends when this
/// object or this process does.
class Worker {
 public:
  /// A worker serves one request after another for as long as they have the same plan.
  struct Plan {
    std::string front;
    os::Environment variables;
    base::Path folder;
    base::Duration timeout{};  ///< For each request.

    bool operator==(const Plan&) const = default;
  };

  explicit Worker(Plan plan) : plan_(std::move(plan)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// Every failure of the worker is a reply. A request to `cancel` kills the worker.
  Reply ask(const WorkerRequest& request, const std::stop_token& cancel);

 private:
  Reply exchange(const std::string& message, const std::stop_token& cancel);
  void stop();

  Plan plan_;
  os::Socket socket_;
};

}  // namespace clkiln::service

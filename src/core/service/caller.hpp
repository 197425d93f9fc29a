// Those for whom the service works. It keeps each one's settings, keys and credentials apart.
#pragma once

#include <memory>
#include <mutex>

#include "core/remote/transport/remote.hpp"
#include "core/service/client/launch.hpp"
#include "core/service/client/protocol.hpp"
#include "core/service/scheduler.hpp"
#include "core/service/worker.hpp"
#include "core/store/store.hpp"

namespace clkiln::service {

/// Whether the front's setup decides this variable, so that a worker must not get it from
/// elsewhere.
using IsFrontVariable = bool (*)(std::string_view front, std::string_view name);

/// All the processes that have the same variables and working folder. Thread-safe.
class Caller {
 public:
  Caller(const Message& message, os::Environment for_workers, IsFrontVariable is_front_variable);

  [[nodiscard]] const os::Environment& variables() const { return variables_; }
  [[nodiscard]] const std::string& run() const { return variables_.at(store::kRunVariable); }
  [[nodiscard]] const std::string& id() const { return for_workers_.at(kCallerVariable); }
  [[nodiscard]] unsigned cores() const { return cores_; }
  [[nodiscard]] const settings::Settings& settings() const { return store_.settings; }
  store::Store& store() { return store_; }

  /// For a worker that sees the compilers as the setup says, and has all else from this caller.
  [[nodiscard]] Worker::Plan plan_worker(const store::Setup& setup, Priority priority,
                                         base::Duration timeout) const;

  /// Its connections last as long as this caller does.
  std::shared_ptr<remote::Remote> remote(const remote::Address& address);
  /// Its own address of the same remote, with credentials, if it may upload there.
  [[nodiscard]] const remote::Address* own_address(const remote::Address& other) const;

 private:
  os::Environment variables_;
  base::Path folder_;
  os::Environment for_workers_;
  IsFrontVariable is_front_variable_;
  bool is_flush_;  ///< A user's own command respects no backoff.
  unsigned cores_;
  store::Store store_;
  std::vector<remote::Address> addresses_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<remote::Remote>> remotes_;
};

using CallerPtr = std::shared_ptr<Caller>;

/// Keeps each for as long as somebody else does.
class Callers {
 public:
  Callers(std::string service_name, IsFrontVariable is_front_variable)
      : service_name_(std::move(service_name)), is_front_variable_(is_front_variable) {}

  /// A worker's message is that of the caller for whom it works. Throws base::Error.
  CallerPtr of(const Message& message);

 private:
  std::string service_name_;
  IsFrontVariable is_front_variable_;
  std::map<std::string, std::weak_ptr<Caller>> known_;
};

}  // namespace clkiln::service

// A worker is two processes: one that calls the compiler, and one that watches it.
#pragma once

#include <functional>
#include <memory>

#include "core/service/client/protocol.hpp"
#include "core/store/store.hpp"

namespace clkiln::service {

/// No entry can be made here that is sure to be what the application's own compile would give.
struct Unreproducible : base::Error {
  using Error::Error;
};

/// See Reply::Status::kNeedsNewWorker.
struct NeedsNewWorker : base::Error {
  NeedsNewWorker() : Error("the drivers are loaded already") {}
};

/// A front's part of a worker. It keeps its compilers loaded from one request to the next. Its
/// methods throw those two and any other base::Error, and may change the working folder.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Returns false if the task's device is not here.
  virtual bool do_task(const store::Task& task) = 0;
  virtual Reply compile(const CompileJob& job) = 0;
  virtual Reply guess(const GuessJob& job) = 0;
};

/// The process that Worker starts. It runs the other one, reports that one's crash, ends it once
/// the service has hung up, and removes its files.
void watch_compiler_process(const settings::Settings& settings, const std::string& front);

/// Answers requests. It may crash or hang.
void serve_requests(const settings::Settings& settings,
                    const std::function<std::unique_ptr<Compiler>()>& make_compiler);

}  // namespace clkiln::service

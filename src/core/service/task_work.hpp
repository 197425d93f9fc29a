// The work on a task's file: claiming it, trying it, and removing it.
#pragma once

#include "core/service/attempt.hpp"
#include "core/service/pool.hpp"

namespace clkiln::service {

/// "the capture of 0123456789ab failed: " and the like, before a problem.
std::string about(const store::Task& task, const std::string& problem);
void record_problem(const store::Store& store, const store::Task& task, const std::string& problem);
/// Removes the task, and leaves a note that fails the next flush. Throws os::Error.
void give_up(const store::Store& store, const store::Task& task, const std::string& problem);

class TaskWork final : public Work {
 public:
  struct Terms {
    store::Task task;                ///< Without its payload.
    std::vector<CallerPtr> callers;  ///< The first gives the worker its variables.
    settings::Settings settings;     ///< Those in force for it.
    Priority priority = Priority::kBackground;
  };

  /// `on_end` gets nothing if it was interrupted.
  TaskWork(Terms terms, std::function<void(const std::optional<Attempt>&)> on_end)
      : terms_(std::move(terms)), on_end_(std::move(on_end)) {}

  [[nodiscard]] std::optional<Worker::Plan> plan() const override;
  void run(Worker* worker, const std::stop_token& interruption) override;
  void end(bool was_interrupted) override;

 private:
  Attempt try_with_claim(Worker* worker, const std::stop_token& interruption);

  Terms terms_;
  std::function<void(const std::optional<Attempt>&)> on_end_;
  Attempt attempt_;
};

}  // namespace clkiln::service

// Does the scheduler's jobs, each on a thread of its own, and keeps their workers.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>

#include "core/service/scheduler.hpp"
#include "core/service/worker.hpp"
#include "core/store/event_log.hpp"

namespace clkiln::service {

/// One try of a job. Each kind of background work has a subclass.
class Work {
 public:
  virtual ~Work() = default;

  /// For a job that needs a worker.
  [[nodiscard]] virtual std::optional<Worker::Plan> plan() const = 0;
  /// Without the service's lock. `worker` is null if there is no plan.
  virtual void run(Worker* worker, const std::stop_token& interruption) = 0;
  /// With the lock, also if `run` threw or could not be started. The job starts again unless this
  /// removes it.
  virtual void end(bool was_interrupted) = 0;
};

/// The service's lock guards it, and all that adds jobs to it.
class Pool {
 public:
  using Begin = std::function<std::unique_ptr<Work>()>;

  /// `changed` is notified whenever work has ended.
  Pool(std::mutex& lock, std::condition_variable& changed, const settings::Settings& settings)
      : mutex_(lock), changed_(changed), settings_(settings) {}

  void set(const JobId& id, Job job, Begin begin);
  void remove(const JobId& id);
  /// As in Scheduler.
  int put_off(const JobId& id) { return scheduler_.put_off(id, now()); }
  void succeeded(const std::string& lane) { scheduler_.succeeded(lane); }

  /// Starts and interrupts what the scheduler says. Call it after changes, and as time passes.
  void advance();

  [[nodiscard]] Instant now() const { return clock_.elapsed(); }
  [[nodiscard]] bool is_running(const JobId& id) const { return scheduler_.is_running(id); }
  /// Such a worker may still hold files, or a context on a card.
  [[nodiscard]] bool has_ending_workers() const { return ending_ > 0; }
  [[nodiscard]] bool is_idle() const { return scheduler_.is_empty() && ending_ == 0; }

 private:
  void start(const JobId& id);
  void work_on(const JobId& id, std::shared_ptr<Work> work, std::shared_ptr<Worker> worker,
               const std::stop_token& interruption);

  std::mutex& mutex_;
  std::condition_variable& changed_;
  const settings::Settings& settings_;  ///< For the log.
  base::Stopwatch clock_;
  Scheduler scheduler_;
  std::map<JobId, Begin> begins_;
  std::map<JobId, std::stop_source> interruptions_;
  std::shared_ptr<Worker> spare_;  ///< That of the job that is just ending.
  int ending_ = 0;
  std::list<std::future<void>> threads_;  ///< Last, since they use all else.
};

}  // namespace clkiln::service

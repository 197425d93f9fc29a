// A supervisor's rounds: starting the tasks that are due, and acting on how each ends.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "helper/backlog.hpp"
#include "helper/right_of_way.hpp"
#include "helper/supervisor.hpp"
#include "helper/task_workers.hpp"
#include "helper/upload.hpp"

namespace clkiln::helper {

enum class When { kNow, kLater, kNotMine };
using Schedule = std::function<When(const store::Task&)>;

class TaskLoop {
 public:
  TaskLoop(const settings::Settings& settings, Urgency urgency,
           remote::Remote::Backoff backoff = remote::Remote::Backoff::kRespect)
      : store_(settings), urgency_(urgency), uploader_(store_, backoff) {}

  [[nodiscard]] const store::Store& store() const { return store_; }
  Uploader& uploader() { return uploader_; }
  Backlog& backlog() { return backlog_; }
  TaskWorkers& workers() { return workers_; }

  /// Whether `work` would do anything.
  bool has_work(const Schedule& schedule);
  Unfinished work(const Schedule& schedule);

 private:
  /// For one cache in one container, over all its supervisors.
  static constexpr unsigned kMaxWorkers = 8;

  struct Round {
    std::size_t unfinished = 0;
    bool needs_worker = false;  ///< A task that runs in one was due.
    bool needs_upload = false;
  };

  Round start_tasks(const Schedule& own_schedule);
  /// Launch code joins an entry. So its task waits for that entry's capture, and makes the capture
  /// due, whoever's it is.
  [[nodiscard]] Schedule with_captures_first(const Backlog::Tasks& tasks,
                                             const Schedule& schedule) const;
  /// Whether to start no task, because a command waits for its own.
  bool give_way();
  [[nodiscard]] settings::Settings settings_for(const store::Task& task) const;
  /// Returns false if every slot is taken.
  bool try_to_start(const store::Task& known, const Schedule& schedule);
  unsigned machine_code_workers();
  void start(TaskWorkers::Slot& slot, const store::Task& task, os::FileLock claim);
  void finish(const TaskWorkers::Running& running, const client::CompileReply& reply);
  void report(const store::Task& task, const std::string& reason);
  void record_error(const store::Task& task, const std::string& text);
  void drop(const store::TaskId& id);
  void postpone(const store::TaskId& id);

  store::Store store_;
  Urgency urgency_;
  Uploader uploader_;
  Backlog backlog_{store_};
  RightOfWay waiting_{store_.folder, "waiting"};  ///< The background starts no task.
  RightOfWay held_up_{store_.folder, "held-up"};  ///< It also ends those that it has started.
  unsigned most_workers_ = std::min(os::core_count(), kMaxWorkers);
  std::set<store::TaskId> postponed_;
  std::vector<store::TaskId> gone_;  ///< For the backlog to forget, once nothing iterates over it.
  TaskWorkers workers_{store_.folder, urgency_};
  /// The waits for workers, from the first machine code until none is needed.
  std::optional<base::Duration> busy_;
  Unfinished unfinished_;
};

}  // namespace clkiln::helper

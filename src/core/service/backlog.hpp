// The tasks of the queue as jobs: for whom and how soon each is done, and what follows a failure.
// The files stay the truth, so a service that dies loses nothing.
#pragma once

#include <list>
#include <set>

#include "core/service/task_work.hpp"

namespace clkiln::service {

/// The service's lock guards it.
class Backlog {
 public:
  /// Somebody who waits for some of the tasks.
  struct Waiter {
    CallerPtr caller;
    std::function<bool(const store::Task&)> wants;
    int retries = 0;  ///< In a row, after failures that pass.

    std::string id = os::unique_id();
    std::set<store::TaskId> needs;  ///< The captures that those tasks come after.
    std::set<store::TaskId> left;   ///< It waits for these no longer.
    std::set<std::string> problems;
  };
  using WaiterPlace = std::list<Waiter>::iterator;

  /// The end of a run then waits for up to 2 s, which sees it through a server's quick restart.
  static constexpr int kRetries = 4;
  static constexpr int kRetriesOfFlush = 6;

  explicit Backlog(Pool& pool) : pool_(pool) {}

  /// The caller has queued this task. An application also takes up what others have left.
  void wake(const CallerPtr& caller, const std::optional<store::TaskId>& id, bool takes_up_others);
  /// As Watch and Leave say.
  void watch(const CallerPtr& caller, store::Task task);
  void forget_watched(const os::ProcessId& process);

  /// Brings its view of the queue up to date, and gives the runs that have a task.
  std::set<std::string> refresh(const CallerPtr& caller);
  WaiterPlace add_waiter(Waiter waiter);
  [[nodiscard]] bool is_served(Waiter& waiter);
  Unfinished remove_waiter(WaiterPlace waiter);

  /// Looks for processes that have gone. Call it as time passes.
  void advance();
  /// Looks at the queue once more, for a task whose Wake was lost. Says whether there is one.
  bool take_up_new_tasks();
  [[nodiscard]] bool is_watching() const;

 private:
  struct Known {
    store::Task task;  ///< Without its payload.
    CallerPtr caller;  ///< For whom the background does it. Null if it is put aside.
    bool is_due_now = false;
    std::string lane;  ///< Empty if it has no job.
  };
  struct Owner {
    std::optional<base::Stopwatch> since_gone;
    CallerPtr caller;
    std::map<store::TaskId, store::Task> watched;
  };

  /// Reads the task's file, and gives up one that is damaged or too old. Null if there is none.
  Known* read(const CallerPtr& reader, const store::TaskId& id);
  /// Gives the ids that were not known.
  std::vector<store::TaskId> read_new(const CallerPtr& reader);
  void take_up(const CallerPtr& caller, const store::TaskId& id);
  void queue_watched(Owner& owner);

  Waiter* waiter_of(const store::Task& task);
  /// Makes the task's job what its state asks for.
  void update(const store::TaskId& id);
  /// Launch code joins an entry, so it waits for that one's capture, which is due if it is.
  JobId job_before(const Known& known, Waiter* waiter, bool is_due);
  void conclude(const TaskWork::Terms& terms, const std::string& lane,
                const std::optional<Attempt>& attempt);
  /// With the rest of its lane, if they would fail alike. Their files stay.
  void put_aside(const store::TaskId& failed, const std::string& lane, const Attempt& attempt,
                 bool ends_background);
  [[nodiscard]] bool owner_runs(const store::Task& task) const;

  Pool& pool_;
  const std::string container_ = os::this_process().container;
  std::map<store::TaskId, Known> tasks_;
  std::map<store::TaskId, std::string> unreadable_;  ///< With the reason.
  std::map<os::ProcessId, Owner> owners_;            ///< Of watched tasks, and those not yet due.
  std::list<Waiter> waiters_;
  CallerPtr latest_;  ///< The last to take up what others have left.
};

}  // namespace clkiln::service

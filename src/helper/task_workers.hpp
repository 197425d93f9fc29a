// A supervisor's workers: starting one as a task's owner would have it, and hearing its reply.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <optional>

#include "client/workers.hpp"
#include "helper/slot_lock.hpp"
#include "store/store.hpp"

namespace clkiln::helper {

/// Whether a command waits for a supervisor's work.
enum class Urgency { kBackground, kAwaited };

/// One that sees the drivers as the task's owner did. It has not been started.
client::Worker worker_for(const store::Task& task, const settings::Settings& settings,
                          Urgency urgency);

/// One that was started ahead of the tasks that have this environment.
struct PreparedWorker {
  os::FileLock only_one;  ///< Stands in for a slot, until it has one.
  os::Environment environment;
  client::Worker worker;
};

class TaskWorkers {
 public:
  struct Running {
    store::Task task;         ///< As a Backlog has it.
    base::Digest failures{};  ///< What its failures are counted under.
    os::FileLock claim;
    std::stop_source cancel;
    std::future<client::CompileReply> reply;
  };

  /// The right to one of the container's workers, which then does task after task.
  struct Slot {
    os::FileLock lock;
    unsigned number = 0;
    os::Environment environment;  ///< Of the tasks that its worker can do.
    std::optional<client::Worker> worker;
    std::atomic<bool> has_reply = false;
    std::optional<Running> running;

    Slot(os::FileLock held, unsigned place) : lock(std::move(held)), number(place) {}
  };

  TaskWorkers(const store::Folder& folder, Urgency urgency) : folder_(folder), urgency_(urgency) {}

  [[nodiscard]] std::size_t slots_held() const { return slots_.size(); }
  [[nodiscard]] std::size_t tasks_running() const;
  [[nodiscard]] bool runs(const store::TaskId& id) const;

  /// The next task that needs a new worker gets this one, if it suits.
  void adopt(PreparedWorker worker) { prepared_.emplace(std::move(worker)); }

  /// Among the first `most` of the container's. Null if they are all taken.
  Slot* free_slot(unsigned most);
  void start(Slot& slot, const settings::Settings& settings, Running running);
  void cancel_all();
  void wait_for_a_reply(base::Duration patience);
  /// Gives `take` each task that has its reply, and then lets go of its claim.
  void collect(const std::function<void(const Running&, const client::CompileReply&)>& take);
  /// An idle worker would hold a context on the card, and keep its slot from others.
  void dismiss_idle();

 private:
  const store::Folder& folder_;
  Urgency urgency_;
  std::string container_ = os::this_process().container;
  std::mutex mutex_;
  std::condition_variable replied_;
  std::list<Slot> slots_;
  std::optional<PreparedWorker> prepared_;
};

}  // namespace clkiln::helper

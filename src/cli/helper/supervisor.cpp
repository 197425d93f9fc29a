#include "cli/helper/supervisor.hpp"

#include <algorithm>
#include <csignal>
#include <functional>
#include <list>
#include <set>

#include "base/lock.hpp"
#include "base/pid_file.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "engine/helper.hpp"
#include "engine/tiers.hpp"
#include "remote/upload.hpp"

namespace clkiln::cli {
namespace {

/// For one cache in one container, over all its supervisors.
constexpr unsigned kMaxTaskWorkers = 8;

enum class Verdict { kNow, kLater, kNotMine };
using Policy = std::function<Verdict(const store::Task&)>;

class Supervisor {
 public:
  explicit Supervisor(const base::Settings& settings,
                      remote::Remote::Rest rest = remote::Remote::Rest::kRespect)
      : tiers_(settings, 0), uploader_(tiers_, rest) {}

  [[nodiscard]] const store::Folder& folder() const { return tiers_.folder(); }

  /// The pending tasks, without their payloads. Drops the damaged and the expired.
  const std::map<store::TaskId, store::Task>& tasks() {
    std::map<store::TaskId, store::Task> present;
    for (const store::TaskId& id : tiers_.queue().list()) {
      if (auto known = known_.extract(id)) {
        present.insert(std::move(known));
      } else if (auto task = read(id)) {
        present.emplace(id, *std::move(task));
      }
    }
    return known_ = std::move(present);
  }

  /// Whether `work` would do anything.
  bool has_work(const Policy& policy) {
    known_.clear();
    return std::ranges::any_of(tasks(), [&](const auto& item) {
      return !postponed_.contains(item.first) && policy(item.second) != Verdict::kNotMine;
    });
  }

  Shift work(const Policy& policy) {
    using namespace std::chrono_literals;
    base::Stopwatch blocked;
    base::Stopwatch quiet;
    for (std::size_t last_count = 0;;) {
      workers_.remove_if([&](Worker& worker) { return collect(worker); });
      const Round round = start_workers(policy);
      if (round.unfinished == 0) break;
      const bool moved = std::exchange(last_count, round.unfinished) != round.unfinished;
      if (moved) quiet = base::Stopwatch();
      if (moved || !round.blocked || !workers_.empty()) blocked = base::Stopwatch();
      // Another supervisor holds what is left, and has not ended its worker in time.
      if (blocked.elapsed() > tiers_.settings().helper_timeout + 5s) {
        shift_.left += round.unfinished;
        break;
      }
      // A long queue takes time to look through, which the application should have.
      const base::Duration rest = 50us * static_cast<int>(known_.size());
      base::sleep_for(std::max(rest, std::clamp<base::Duration>(quiet.elapsed() / 8, 1ms, 50ms)));
    }
    const std::set<std::string>& problems = uploader_.problems();
    shift_.problems.insert(shift_.problems.end(), problems.begin(), problems.end());
    return shift_;
  }

 private:
  struct Worker {
    Worker(store::TaskId task, base::FileLock task_lock, base::FileLock slot_lock,
           const base::Launch& launch)
        : id(task), claim(std::move(task_lock)), slot(std::move(slot_lock)), process(launch) {}

    store::TaskId id;
    base::FileLock claim;
    base::FileLock slot;
    base::Child process;
    base::Stopwatch running;
  };

  struct Round {
    std::size_t unfinished = 0;
    bool blocked = false;  ///< A task is due, and could not be started.
  };

  std::optional<store::Task> read(const store::TaskId& id) {
    try {
      std::optional<store::Task> task = tiers_.queue().read(id);
      if (!task) return task;
      task->payload = std::string();
      if (base::now() - task->created < store::Queue::kMaxAge) return task;
    } catch (const std::runtime_error& damage) {  // Or it would stop all the others for good.
      tiers_.record_error(base::concat("a pending task is damaged: ", damage.what()), id.key);
    }
    tiers_.queue().remove(id);
    return std::nullopt;
  }

  Round start_workers(const Policy& policy) {
    Round round{workers_.size()};
    bool has_room = true;
    for (const auto& [id, task] : tasks()) {
      if (postponed_.contains(id) || std::ranges::count(workers_, id, &Worker::id) > 0) continue;
      const Verdict verdict = policy(task);
      if (verdict != Verdict::kNotMine) ++round.unfinished;
      if (verdict != Verdict::kNow) continue;
      round.blocked = true;
      if (id.chore == store::Chore::kUpload) {
        // It needs no driver and has time limits of its own, so it needs no worker.
        if (uploader_.upload(id.key) == remote::Uploader::Outcome::kLeft) postpone(id);
      } else if (has_room) {
        has_room = try_to_start(id, policy);
      }
    }
    return round;
  }

  /// Returns false if every slot is taken.
  bool try_to_start(const store::TaskId& id, const Policy& policy) {
    std::optional<base::FileLock> slot = take_slot();
    if (!slot) return false;
    base::FileLock claim(folder().lock_path(name_of(id)));
    if (!claim.may_proceed()) return true;
    const std::optional<store::Task> task = read(id);  // It may have been done, or taken over.
    if (!task) return true;
    known_.at(id) = *task;
    if (policy(*task) == Verdict::kNow) {
      workers_.emplace_back(id, std::move(claim), *std::move(slot), launch_for(*task));
    }
    return true;
  }

  [[nodiscard]] std::optional<base::FileLock> take_slot() const {
    const unsigned slots = std::min(base::core_count(), kMaxTaskWorkers);
    for (unsigned i = 0; i < slots && workers_.size() < slots; ++i) {
      base::FileLock slot(
          folder().lock_path(base::concat("slot-", place_, "-", std::to_string(i))));
      if (slot.may_proceed()) return slot;
    }
    return std::nullopt;
  }

  /// The worker sees the drivers as the task's owner did.
  [[nodiscard]] base::Launch launch_for(const store::Task& task) const {
    base::Launch launch =
        engine::helper_launch(base::program_path(), tiers_.settings(), {"work", name_of(task.id)});
    std::erase_if(launch.environment,
                  [](const auto& item) { return engine::travels_with_task(item.first); });
    launch.environment.insert(task.environment.begin(), task.environment.end());
    launch.environment[engine::kRunVariable] = task.run;
    return launch;
  }

  /// Returns whether the worker is over.
  bool collect(Worker& worker) {
    const base::Duration limit = tiers_.settings().helper_timeout;
    const std::optional<base::Exit> exit = worker.process.poll();
    if (!exit && worker.running.elapsed() < limit) return false;
    // These signals come from outside, as at the end of a container.
    if (exit && (exit->code == kTryLater || exit->signal == SIGKILL || exit->signal == SIGTERM)) {
      postpone(worker.id);
      return true;
    }
    if (!exit) {
      report(worker.id, "took longer than helper_timeout, " + base::duration_to_text(limit));
    } else if (exit->signal != 0) {
      report(worker.id, "crashed with signal " + std::to_string(exit->signal));
    } else if (exit->code != 0) {
      report(worker.id, "ended with status " + std::to_string(exit->code));
    }
    tiers_.queue().remove(worker.id);
    if (tiers_.queue().contains(worker.id)) postponed_.insert(worker.id);  // Never twice in a row.
    return true;
  }

  void postpone(const store::TaskId& id) {
    postponed_.insert(id);
    ++shift_.left;
  }

  void report(const store::TaskId& id, const std::string& what) {
    shift_.problems.push_back(base::concat("the helper for the ", name_of(id.chore), " of ",
                                           base::to_hex(id.key).substr(0, 12), " ", what));
    tiers_.record({.run = known_.contains(id) ? known_.at(id).run : "",
                   .outcome = store::Outcome::kError,
                   .key = {id.key},
                   .detail = shift_.problems.back()});
  }

  engine::Tiers tiers_;
  remote::Uploader uploader_;
  std::string place_ = base::this_process().place;
  std::map<store::TaskId, store::Task> known_;
  std::set<store::TaskId> postponed_;
  std::list<Worker> workers_;
  Shift shift_;
};

bool has_tasks(const base::Settings& settings) {
  const store::Folder folder(settings.dir, false);
  return folder.writable() && !store::Queue(folder).list().empty();
}

/// The tasks were queued in a mode that stores, whatever this process's is.
base::Settings able_to_store(base::Settings settings) {
  settings.mode = base::Mode::kOn;
  return settings;
}

Shift finish_runs(Supervisor& supervisor, const std::set<std::string>& runs) {
  return supervisor.work([&](const store::Task& task) {
    return runs.contains(task.run) ? Verdict::kNow : Verdict::kNotMine;
  });
}

}  // namespace

void serve_queue(const base::Settings& settings) {
  if (!has_tasks(settings)) return;
  const std::string here = base::this_process().place;
  const Policy when_due = [&](const store::Task& task) {
    const base::Duration late = base::now() - task.due;
    // Another container's own server does its tasks better, with its own driver cache.
    if (task.owner.place != here) {
      return late > settings.helper_timeout ? Verdict::kNow : Verdict::kNotMine;
    }
    return late.count() >= 0 || !base::is_running(task.owner) ? Verdict::kNow : Verdict::kLater;
  };
  Supervisor supervisor(able_to_store(settings));
  while (supervisor.has_work(when_due)) {
    const base::FileLock lock(engine::server_lock_path(supervisor.folder(), settings));
    if (lock.state() == base::FileLock::State::kReleased) continue;
    if (lock.state() == base::FileLock::State::kBusy) return;
    std::optional<base::PidFile> stand_in;  // Or with no locks, every miss would add a server.
    if (!lock.held() && !stand_in.emplace(lock.path() + ".pid").held()) return;
    supervisor.work(when_due);
    supervisor.folder().remove_litter();
  }
}

Shift finish_run(const base::Settings& settings, const std::string& run) {
  if (!has_tasks(settings)) return {};
  Supervisor supervisor(able_to_store(settings));
  return finish_runs(supervisor, {run});
}

Shift finish_all(const base::Settings& settings) {
  if (!has_tasks(settings)) return {};
  Supervisor supervisor(able_to_store(settings), remote::Remote::Rest::kIgnore);
  std::set<std::string> runs;
  for (const auto& [id, task] : supervisor.tasks()) runs.insert(task.run);
  return finish_runs(supervisor, runs);
}

}  // namespace clkiln::cli

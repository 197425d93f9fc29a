#include "helper/supervisor.hpp"

#include <map>
#include <set>

#include "base/text.hpp"
#include "client/tasks.hpp"
#include "helper/head_start.hpp"
#include "helper/task_loop.hpp"
#include "os/lock.hpp"

namespace clkiln::helper {
namespace {

/// Tells when the owners of tasks have gone, and asks the system seldom however many tasks each
/// has.
class Owners {
 public:
  /// Says so a moment late, which lets a `clkiln run` that waits come first.
  bool has_gone(const os::ProcessId& owner) {
    using namespace std::chrono_literals;
    const auto [place, is_new] = known_.try_emplace({owner.pid, owner.started});
    Sighting& last = place->second;
    if (is_new || (last.runs && last.since.elapsed() > 20ms)) last = {os::is_running(owner)};
    return !last.runs && last.since.elapsed() > 100ms;
  }

 private:
  struct Sighting {
    bool runs = false;
    base::Stopwatch since;
  };

  std::map<std::pair<std::uint64_t, std::uint64_t>, Sighting> known_;
};

bool has_tasks(const settings::Settings& settings) {
  const store::Folder folder(settings.dir, false);
  return folder.writable() && !store::Queue(folder).list().empty();
}

/// The tasks were queued in a mode that stores, whatever this process's is.
settings::Settings able_to_store(settings::Settings settings) {
  settings.mode = settings::Mode::kOn;
  return settings;
}

Unfinished finish_runs(TaskLoop& loop, const std::set<std::string>& runs) {
  return loop.work([&](const store::Task& task) {
    return runs.contains(task.run) ? When::kNow : When::kNotMine;
  });
}

}  // namespace

void serve_queue(const settings::Settings& settings) {
  if (!has_tasks(settings)) return;
  const std::string here = os::this_process().container;
  Owners owners;
  const Schedule when_due = [&](const store::Task& task) {
    const base::Duration late = base::age_of(task.created) - (task.due - task.created);
    // Another container's own supervisor does its tasks better, with its own driver cache.
    if (task.owner.container != here) {
      return late > settings.helper_timeout ? When::kNow : When::kNotMine;
    }
    return late.count() >= 0 || owners.has_gone(task.owner) ? When::kNow : When::kLater;
  };
  TaskLoop loop(able_to_store(settings), Urgency::kBackground);
  loop.uploader().persist();
  // The lock comes before the first look at the queue. Until then every miss starts a supervisor.
  for (bool is_first = true; is_first || loop.has_work(when_due); is_first = false) {
    const os::FileLock lock(client::supervisor_lock_path(loop.store()));
    if (lock.state() == os::FileLock::State::kReleased) continue;
    if (lock.state() == os::FileLock::State::kBusy) return;
    std::optional<os::PidFile> stand_in;  // Or with no locks, every miss would add a supervisor.
    if (!lock.held() && !stand_in.emplace(base::concat(lock.path(), ".pid")).held()) return;
    loop.work(when_due);
    loop.store().folder.remove_litter();
    loop.backlog().forget_all();  // A task may have been replaced by one of this container.
  }
}

Unfinished finish_run(const settings::Settings& settings, const std::string& run,
                      HeadStart* head_start) {
  std::optional<PreparedWorker> prepared =
      head_start != nullptr ? head_start->take() : std::nullopt;
  if (!has_tasks(settings)) return {};
  TaskLoop loop(able_to_store(settings), Urgency::kAwaited);
  if (prepared) loop.workers().adopt(*std::move(prepared));
  return finish_runs(loop, {run});
}

Unfinished finish_all(const settings::Settings& settings) {
  if (!has_tasks(settings)) return {};
  TaskLoop loop(able_to_store(settings), Urgency::kAwaited, remote::Remote::Backoff::kIgnore);
  std::set<std::string> runs;
  for (const auto& [id, task] : loop.backlog().listed_now()) runs.insert(task.run);
  return finish_runs(loop, runs);
}

}  // namespace clkiln::helper

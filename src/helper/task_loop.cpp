#include "helper/task_loop.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "settings/values.hpp"

namespace clkiln::helper {
namespace {

/// A task that has crashed or hung its worker this often is given up.
constexpr std::size_t kMostFailures = 2;

/// Replaces one setting with the value that the task's owner had.
void take_from_owner(const store::Task& task, std::string_view name, settings::Settings& settings) {
  const settings::Setting& setting = *settings::find_setting(name);
  const auto value = task.environment.find(setting.variable());
  if (value != task.environment.end()) setting.parse(settings, value->second, "");
}

}  // namespace

bool TaskLoop::has_work(const Schedule& schedule) {
  return std::ranges::any_of(backlog_.listed_now(), [&](const auto& item) {
    return !postponed_.contains(item.first) && schedule(item.second) != When::kNotMine;
  });
}

Unfinished TaskLoop::work(const Schedule& schedule) {
  using namespace std::chrono_literals;
  base::Stopwatch blocked;
  base::Stopwatch quiet;
  for (std::size_t last_count = 0;;) {
    workers_.collect(std::bind_front(&TaskLoop::finish, this));
    const Round round = start_tasks(schedule);
    workers_.dismiss_idle();
    if (!round.needs_worker && workers_.slots_held() == 0) busy_.reset();
    if (round.unfinished == 0 && !has_work(schedule)) break;
    const bool moved = std::exchange(last_count, round.unfinished) != round.unfinished;
    if (moved) quiet = base::Stopwatch();
    const bool is_due = round.needs_worker || round.needs_upload;
    if (moved || !is_due || workers_.slots_held() > 0) blocked = base::Stopwatch();
    // Another supervisor holds what is left, and has not ended its worker in time.
    if (blocked.elapsed() > store_.settings.helper_timeout + 5s) {
      unfinished_.left += round.unfinished;
      break;
    }
    // A round takes longer with many tasks, and the application should have that time.
    const base::Duration least = 1ms + 100us * static_cast<int>(round.unfinished);
    const base::Stopwatch waited;
    workers_.wait_for_a_reply(
        std::max(least, std::min<base::Duration>(quiet.elapsed() / 8, 100ms)));
    if (busy_) *busy_ += waited.elapsed();
  }
  const std::set<std::string>& problems = uploader_.problems();
  unfinished_.problems.insert(unfinished_.problems.end(), problems.begin(), problems.end());
  unfinished_.dropped = uploader_.dropped();
  return unfinished_;
}

TaskLoop::Round TaskLoop::start_tasks(const Schedule& own_schedule) {
  Round round{workers_.tasks_running()};
  bool has_room = !give_way();
  const Backlog::Tasks& tasks = backlog_.tasks();
  const Schedule schedule = with_captures_first(tasks, own_schedule);
  for (const auto& [id, task] : tasks) {
    if (postponed_.contains(id) || workers_.runs(id)) continue;
    const When when = schedule(task);
    if (when != When::kNotMine) ++round.unfinished;
    if (when != When::kNow) continue;
    if (id.kind == store::TaskKind::kUpload) {
      round.needs_upload = true;
      // It needs no driver and has time limits of its own, so it needs no worker.
      const Uploader::Status status = uploader_.upload(id.key);
      if (status == Uploader::Status::kLeft) postpone(id);
      if (status == Uploader::Status::kDone) gone_.push_back(id);
    } else if (has_room) {
      round.needs_worker = true;
      has_room = try_to_start(task, schedule);
    }
  }
  for (const store::TaskId& id : std::exchange(gone_, {})) backlog_.forget(id);
  return round;
}

Schedule TaskLoop::with_captures_first(const Backlog::Tasks& tasks,
                                       const Schedule& schedule) const {
  std::set<store::TaskId> first;
  std::set<store::TaskId> held_back;
  for (const auto& [id, task] : tasks) {
    if (id.kind != store::TaskKind::kLaunchCode || schedule(task) != When::kNow) continue;
    const store::TaskId capture{store::TaskKind::kCapture, entry_key_of(task)};
    if (!tasks.contains(capture) || postponed_.contains(capture) ||
        store_.cache.disk().contains(store::Item::kEntry, capture.key)) {
      continue;
    }
    first.insert(capture);
    held_back.insert(id);
  }
  return [first, held_back, &schedule](const store::Task& task) {
    if (first.contains(task.id)) return When::kNow;
    return held_back.contains(task.id) ? When::kLater : schedule(task);
  };
}

bool TaskLoop::give_way() {
  if (urgency_ == Urgency::kAwaited || !waiting_.is_claimed()) return false;
  if (held_up_.is_claimed()) workers_.cancel_all();
  return true;
}

// A command's own limits count. The background serves many runs, each within its own.
settings::Settings TaskLoop::settings_for(const store::Task& task) const {
  settings::Settings settings = store_.settings;
  try {
    take_from_owner(task, "mode", settings);
    if (urgency_ == Urgency::kAwaited) return settings;
    take_from_owner(task, "helper_timeout", settings);
    take_from_owner(task, "max_workers", settings);
  } catch (const base::BadValue&) {
    // A later release wrote it.
  }
  return settings;
}

bool TaskLoop::try_to_start(const store::Task& known, const Schedule& schedule) {
  const store::TaskId id = known.id;
  if (urgency_ == Urgency::kAwaited) waiting_.claim();
  unsigned most = client::worker_limit(settings_for(known), most_workers_);
  if (id.kind == store::TaskKind::kMachineCode) most = std::min(most, machine_code_workers());
  TaskWorkers::Slot* slot = workers_.free_slot(most);
  if (slot == nullptr) {
    if (urgency_ == Urgency::kAwaited && workers_.slots_held() < most) held_up_.claim();
    return false;
  }
  os::FileLock claim(store_.folder.lock_path(name_of(id)));
  if (!claim.may_proceed()) {
    if (urgency_ == Urgency::kAwaited) held_up_.claim();
    return true;
  }
  const std::optional<store::Task> task = backlog_.read_again(id);
  if (!task) gone_.push_back(id);
  if (task && schedule(*task) == When::kNow) start(*slot, *task, std::move(claim));
  return true;
}

// A worker's context costs more than many such tasks, if the driver's cache has their code. So
// there is one more worker for each second spent waiting for them or for a slot, not on uploads.
unsigned TaskLoop::machine_code_workers() {
  if (!busy_) busy_ = base::Duration::zero();
  return 1 + static_cast<unsigned>(*busy_ / std::chrono::seconds(1));
}

void TaskLoop::start(TaskWorkers::Slot& slot, const store::Task& task, os::FileLock claim) {
  const settings::Settings settings = settings_for(task);
  const store::TaskId work{task.id.kind, entry_key_of(task)};
  // With more time, a task that hung deserves new attempts.
  const base::Digest failures = base::digest_of(
      base::concat(name_of(work), settings::duration_to_text(settings.helper_timeout)));
  if (settings.mode != settings::Mode::kRecache &&
      store_.cache.failures(failures) >= kMostFailures) {
    report(task,
           "it has crashed or hung twice, and is not tried again for a week; to try now, run "
           "once with mode recache");
    drop(task.id);
    return;
  }
  workers_.start(slot, settings, {task, failures, std::move(claim)});
}

void TaskLoop::finish(const TaskWorkers::Running& running, const client::CompileReply& reply) {
  using Status = client::CompileReply::Status;
  const store::TaskId& id = running.task.id;
  if (reply.status == Status::kCrashed || reply.status == Status::kTimedOut) {
    store_.cache.count_failure(running.failures);
    report(running.task, reply.reason);
  } else if (!reply.reason.empty() && reply.status != Status::kKilled) {
    record_error(running.task, base::concat(name_of(id.kind), ": ", reply.reason));
  }
  if (reply.status != Status::kLater && reply.status != Status::kKilled) {
    const os::FileLock held = store_.queue.hold(id);
    const std::optional<store::Task> present = backlog_.read_again(id);
    const bool is_replaced = present && present->created != running.task.created;
    if (!is_replaced || !reply.reason.empty()) drop(id);  // It would fail the same way again.
    backlog_.forget(id);
  } else if (!running.cancel.stop_requested()) {
    postpone(id);
  }
}

void TaskLoop::report(const store::Task& task, const std::string& reason) {
  const std::string key = base::to_hex(entry_key_of(task)).substr(0, 12);
  unfinished_.problems.push_back(
      base::concat("the ", name_of(task.id.kind), " of ", key, " failed: ", reason));
  record_error(task, unfinished_.problems.back());
}

void TaskLoop::record_error(const store::Task& task, const std::string& text) {
  store_.log.record({.run = task.run,
                     .outcome = store::Outcome::kError,
                     .key = {entry_key_of(task)},
                     .detail = text,
                     .error = task.id.kind == store::TaskKind::kCapture
                                  ? store::ErrorKind::kNotCaptured
                                  : store::ErrorKind::kOther});
}

void TaskLoop::drop(const store::TaskId& id) {
  store_.queue.remove(id);
  if (store_.queue.contains(id)) postponed_.insert(id);  // Never twice in a row.
  gone_.push_back(id);
}

void TaskLoop::postpone(const store::TaskId& id) {
  postponed_.insert(id);
  ++unfinished_.left;
}

}  // namespace clkiln::helper

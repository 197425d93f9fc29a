#include "core/service/backlog.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/service/client/batch.hpp"

namespace clkiln::service {
namespace {

using namespace std::chrono_literals;
using End = Attempt::End;
using store::TaskKind;

constexpr unsigned kMostWorkers = 8;

/// Nothing if it has gone, or is given up. Throws os::Error.
std::optional<store::Task> read_task(const store::Store& store, const store::TaskId& id) {
  std::optional<store::Task> task;
  if (const auto damage = base::error_from<base::FormatError>([&] { task = store.queue.read(id); }))
    give_up(store, {id, id.key}, base::concat("a pending task is damaged: ", damage->what()));
  if (task && task->is_outdated) {
    store.queue.remove(id);
  } else if (task && base::age_of(task->created) > store::Queue::kMaxAge) {
    give_up(store, *task,
            is_upload(id.kind) ? "an upload has waited for a week; run clkiln push"
                               : "it has waited for a week");
  } else {
    if (task) std::string().swap(task->payload);
    return task;
  }
  return std::nullopt;
}

/// A command's own limits count. The background serves many runs, each within its own.
settings::Settings settings_for(const store::Task& task, const Backlog::Waiter* waiter) {
  settings::Settings settings = settings::with_variables({}, task.setup.variables);
  if (waiter != nullptr) {
    settings.helper_timeout = waiter->caller->settings().helper_timeout;
    settings.max_workers = waiter->caller->settings().max_workers;
  }
  return settings;
}

/// A server that is down is then asked once in each pause, however many uploads wait. For machine
/// code, a second worker's context on the card would cost more than it saves.
std::string lane_of(const store::Task& task, const settings::Settings& settings,
                    const std::string& for_whom) {
  if (is_upload(task.id.kind)) return base::concat(for_whom, " ", settings.remote);
  return base::concat(for_whom, " ",
                      task.id.kind == TaskKind::kMachineCode ? task.run : name_of(task.id));
}

}  // namespace

void Backlog::wake(const CallerPtr& caller, const std::optional<store::TaskId>& id,
                   bool takes_up_others) {
  if (Known* known = id ? read(caller, *id) : nullptr) {
    known->caller = caller;
    update(*id);
  }
  if (!takes_up_others || (id && caller == latest_)) return;
  latest_ = caller;
  read_new(caller);
  for (const auto& [other, known] : tasks_) take_up(caller, other);
}

// A caller's credentials serve no other process that could give its own.
void Backlog::take_up(const CallerPtr& caller, const store::TaskId& id) {
  Known& known = tasks_.at(id);
  const store::Task& task = known.task;
  // Another container's own service does its tasks better, with its own driver cache.
  const bool is_anothers = task.owner.container == container_
                               ? is_upload(id.kind) && task.run != caller->run() && owner_runs(task)
                               : base::age_of(task.created) - (task.due - task.created) <
                                     caller->settings().helper_timeout;
  if (known.caller || is_anothers) return;
  known.caller = caller;
  update(id);
}

bool Backlog::take_up_new_tasks() {
  if (!latest_) return false;
  for (const store::TaskId& id : read_new(latest_)) take_up(latest_, id);
  return !pool_.is_idle();
}

Backlog::Known* Backlog::read(const CallerPtr& reader, const store::TaskId& id) {
  std::optional<store::Task> task;
  unreadable_.erase(id);
  if (const auto error =
          base::error_from<base::Error>([&] { task = read_task(reader->store(), id); }))
    unreadable_[id] = error->what();
  if (task) {
    Known& known = tasks_[id];
    known.task = *std::move(task);
    return &known;
  }
  tasks_.erase(id);
  pool_.remove(name_of(id));
  return nullptr;
}

std::vector<store::TaskId> Backlog::read_new(const CallerPtr& reader) {
  std::vector<store::TaskId> ids = reader->store().queue.list();
  unreadable_.clear();
  std::erase_if(ids, [&](const store::TaskId& id) {
    return tasks_.contains(id) || read(reader, id) == nullptr;
  });
  return ids;
}

void Backlog::watch(const CallerPtr& caller, store::Task task) {
  Owner& owner = owners_[task.owner];
  owner.caller = caller;
  if (owner.watched.size() < store::Queue::kMaxTasks) owner.watched[task.id] = std::move(task);
}

void Backlog::forget_watched(const os::ProcessId& process) {
  if (const auto owner = owners_.find(process); owner != owners_.end())
    owner->second.watched.clear();
}

bool Backlog::is_watching() const {
  return std::ranges::any_of(owners_,
                             [](const auto& owner) { return !owner.second.watched.empty(); });
}

void Backlog::queue_watched(Owner& owner) {
  for (auto& [id, task] : std::exchange(owner.watched, {})) {
    task.created = task.due = base::now();
    const store::Store& store = owner.caller->store();
    const auto add = [&, &task = task] { store.queue.add(task); };
    if (store.log.record_failure("a task was not queued: ", task.entry, add))
      wake(owner.caller, id, false);
  }
}

// It acts a moment late, which lets a `clkiln run` that waits come first.
void Backlog::advance() {
  for (auto place = owners_.begin(); place != owners_.end();) {
    std::optional<base::Stopwatch>& since_gone = place->second.since_gone;
    if (!since_gone && !os::is_running(place->first)) since_gone.emplace();
    if (!since_gone || since_gone->elapsed() < 100ms) {
      ++place;
      continue;
    }
    auto gone = owners_.extract(place++);
    for (auto& [id, known] : tasks_) {
      if (known.task.owner == gone.key() && !std::exchange(known.is_due_now, true)) update(id);
    }
    queue_watched(gone.mapped());
  }
}

std::set<std::string> Backlog::refresh(const CallerPtr& caller) {
  for (auto& [process, owner] : owners_) {
    if (!owner.watched.empty() && !os::is_running(process)) queue_watched(owner);
  }
  // Their files may have been replaced.
  std::erase_if(tasks_, [](const auto& each) { return each.second.lane.empty(); });
  read_new(caller);
  std::set<std::string> runs;
  for (const auto& [id, known] : tasks_) runs.insert(known.task.run);
  return runs;
}

Backlog::WaiterPlace Backlog::add_waiter(Waiter waiter) {
  const auto place = waiters_.insert(waiters_.end(), std::move(waiter));
  for (const auto& [id, known] : tasks_) {
    if (place->wants(known.task)) update(id);
  }
  return place;
}

bool Backlog::is_served(Waiter& waiter) {
  const auto waits = [&] {
    return std::ranges::any_of(tasks_, [&](const auto& each) {
      return waiter.wants(each.second.task) && !waiter.left.contains(each.first);
    });
  };
  if (waits()) return false;
  for (const store::TaskId& id : read_new(waiter.caller)) update(id);
  return !waits();
}

Unfinished Backlog::remove_waiter(WaiterPlace waiter) {
  std::erase_if(waiter->left, [&](const store::TaskId& id) { return !tasks_.contains(id); });
  Unfinished unfinished{waiter->left.size() + unreadable_.size()};
  for (const auto& [id, problem] : unreadable_) waiter->problems.insert(problem);
  if (unfinished.left > 0)
    unfinished.problems.assign(waiter->problems.begin(), waiter->problems.end());
  const std::string id = waiter->id;
  waiters_.erase(waiter);
  for (const auto& [task, known] : tasks_) {
    if (known.lane.starts_with(id)) update(task);
  }
  return unfinished;
}

Backlog::Waiter* Backlog::waiter_of(const store::Task& task) {
  const auto waiter = std::ranges::find_if(waiters_, [&](const Waiter& each) {
    return (each.needs.contains(task.id) || each.wants(task)) && !each.left.contains(task.id);
  });
  return waiter == waiters_.end() ? nullptr : &*waiter;
}

void Backlog::update(const store::TaskId& id) {  // NOLINT(misc-no-recursion): once, for a capture.
  Known& known = tasks_.at(id);
  const store::Task& task = known.task;
  Waiter* waiter = waiter_of(task);
  if (waiter == nullptr && !known.caller) {
    known.lane.clear();
    return pool_.remove(name_of(id));
  }

  TaskWork::Terms terms{task,
                        {},
                        settings_for(task, waiter),
                        waiter != nullptr ? Priority::kAwaited : Priority::kBackground};
  if (waiter != nullptr) terms.callers.push_back(waiter->caller);
  // The owner's own variables suit a worker best. The credentials of a waiter are the newest.
  const bool comes_first = !is_upload(id.kind) && known.caller && known.caller->run() == task.run;
  if (known.caller)
    terms.callers.insert(comes_first ? terms.callers.begin() : terms.callers.end(), known.caller);

  known.lane = lane_of(task, terms.settings, waiter != nullptr ? waiter->id : known.caller->id());
  Job job{.priority = terms.priority, .lane = known.lane};
  if (!is_upload(id.kind))
    job.worker_limit =
        worker_limit(terms.settings, std::min(terms.callers.front()->cores(), kMostWorkers));
  const base::Duration delay = task.due - task.created - base::age_of(task.created);
  if (waiter == nullptr && !known.is_due_now && delay > 0s) {
    job.due = pool_.now() + delay;
    owners_.try_emplace(task.owner);
  }
  job.after = job_before(known, waiter, job.due == Instant());
  pool_.set(name_of(id), job, [this, terms = std::move(terms), lane = known.lane] {
    return std::make_unique<TaskWork>(terms,
                                      std::bind_front(&Backlog::conclude, this, terms, lane));
  });
}

JobId Backlog::job_before(const Known& known, Waiter* waiter,
                          bool is_due) {  // NOLINT(misc-no-recursion)
  const store::TaskId id{TaskKind::kCapture, known.task.entry};
  if (known.task.id.kind != TaskKind::kLaunchCode) return {};
  const CallerPtr& caller = waiter != nullptr ? waiter->caller : known.caller;
  if (caller->store().cache.disk().contains(store::Item::kEntry, id.key)) return {};
  Known* capture = tasks_.contains(id) ? &tasks_.at(id) : read(caller, id);
  if (capture == nullptr) return {};
  if (waiter != nullptr) waiter->needs.insert(id);
  if (waiter == nullptr && !capture->caller) capture->caller = caller;
  capture->is_due_now = capture->is_due_now || is_due;
  update(id);
  return name_of(id);
}

void Backlog::conclude(const TaskWork::Terms& terms, const std::string& lane,
                       const std::optional<Attempt>& attempt) {
  const store::Task& task = terms.task;
  if (!attempt || !tasks_.contains(task.id)) return;
  if (attempt->end == End::kDone || attempt->end == End::kGivenUp) {
    pool_.succeeded(lane);
    tasks_.at(task.id).is_due_now = false;
    if (read(terms.callers.front(), task.id) != nullptr) update(task.id);  // It has been replaced.
    return;
  }
  const bool is_wanted_by_another = tasks_.at(task.id).lane != lane;  // Who may fare better.

  const Waiter* waiter = waiter_of(task);
  const int failures = attempt->end == End::kFailedHere || is_wanted_by_another
                           ? 1
                           : pool_.put_off(name_of(task.id));
  if (attempt->is_news && failures == 1)
    record_problem(terms.callers.front()->store(), task, attempt->problem);
  if (is_wanted_by_another) return;
  const bool has_time = waiter == nullptr && is_upload(task.id.kind) && owner_runs(task);
  const int retries = waiter != nullptr ? waiter->retries : kRetries;
  if (attempt->end == End::kFailedNow ? has_time || failures <= retries
                                      : attempt->end == End::kFailedAWhile && has_time)
    return;
  put_aside(task.id, lane, *attempt, waiter == nullptr || attempt->end == End::kFailedHere);
}

void Backlog::put_aside(const store::TaskId& failed, const std::string& lane,
                        const Attempt& attempt, bool ends_background) {
  std::vector<store::TaskId> ids;
  for (const auto& [id, known] : tasks_) {
    if (id == failed || (attempt.concerns_lane && known.lane == lane)) ids.push_back(id);
  }
  for (const store::TaskId& id : ids) {
    // The background goes on with an upload for as long as its owner runs.
    Known& known = tasks_.at(id);
    if (Waiter* disappointed = waiter_of(known.task)) {
      disappointed->left.insert(id);
      disappointed->problems.insert(about(known.task, attempt.problem));
    }
    if (ends_background || !owner_runs(known.task)) known.caller.reset();
    update(id);
  }
}

bool Backlog::owner_runs(const store::Task& task) const {
  return task.owner.container == container_ && os::is_running(task.owner);
}

}  // namespace clkiln::service

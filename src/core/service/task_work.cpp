#include "core/service/task_work.hpp"

#include "base/text.hpp"

namespace clkiln::service {
namespace {

using End = Attempt::End;

/// Nothing if the file has gone.
std::optional<base::Time> creation_of(const store::Queue& queue, const store::TaskId& id) {
  const std::optional<store::Task> task = queue.read(id);
  return task ? std::optional(task->created) : std::nullopt;
}

}  // namespace

std::string about(const store::Task& task, const std::string& problem) {
  if (is_upload(task.id.kind)) return problem;  // Many share it, and it names the remote.
  return base::concat("the ", name_of(task.id.kind), " of ", base::to_hex(task.entry).substr(0, 12),
                      " failed: ", problem);
}

void record_problem(const store::Store& store, const store::Task& task,
                    const std::string& problem) {
  const store::TaskKind kind = task.id.kind;
  const std::string_view lead = kind == store::TaskKind::kUpload ? "the entry was not uploaded: "
                                : is_upload(kind)                ? "recordings were not uploaded: "
                                                                 : "";
  store.log.record({.run = task.run,
                    .outcome = store::Outcome::kError,
                    .key = {task.entry},
                    .detail = base::concat(lead, about(task, problem)),
                    .error = kind == store::TaskKind::kCapture ? store::ErrorKind::kNotCaptured
                                                               : store::ErrorKind::kOther});
}

void give_up(const store::Store& store, const store::Task& task, const std::string& problem) {
  // If too many are lost already, the flush fails for those.
  base::error_from<store::QueueFull>([&] {
    store::Queue::of_lost_work(store.folder)
        .add(
            {task.id, task.entry, task.run, task.owner, base::now(), {}, {}, about(task, problem)});
  });
  record_problem(store, task, problem);
  store.queue.remove(task.id);
}

std::optional<Worker::Plan> TaskWork::plan() const {
  if (is_upload(terms_.task.id.kind)) return std::nullopt;
  return terms_.callers.front()->plan_worker(terms_.task.setup, terms_.priority,
                                             terms_.settings.helper_timeout);
}

// The services of other containers, and of other hosts, may share the queue.
void TaskWork::run(Worker* worker, const std::stop_token& interruption) try {
  using namespace std::chrono_literals;
  const base::Path claim_path =
      terms_.callers.front()->store().folder.lock_path(name_of(terms_.task.id));
  for (const base::Stopwatch waited; !interruption.stop_requested(); base::sleep_for(20ms)) {
    if (const os::FileLock claim(claim_path); claim.may_proceed()) {
      attempt_ = try_with_claim(worker, interruption);
      return;
    }
    if (waited.elapsed() > terms_.settings.helper_timeout + 5s)
      throw base::Error("another process is still at it");
  }
} catch (const base::Error& error) {  // The disk or a key's file may come back.
  attempt_ = {End::kFailedHere, error.what()};
}

Attempt TaskWork::try_with_claim(Worker* worker, const std::stop_token& interruption) {
  const store::Task& task = terms_.task;
  store::Store& store = terms_.callers.front()->store();
  if (creation_of(store.queue, task.id) != task.created) return {End::kDone};

  const base::Stopwatch watch;
  Attempt attempt = worker != nullptr
                        ? try_in_worker(task, store, terms_.settings, *worker, interruption)
                        : try_upload(task, terms_.callers);
  store.log.note_work(store::Remark::Kind::kWork, name_of(task.id.kind), task.entry,
                      watch.elapsed(), task.run);
  if (attempt.end != End::kDone && attempt.end != End::kGivenUp) return attempt;
  const os::FileLock held = store.queue.hold(task.id);
  const std::optional<base::Time> present = creation_of(store.queue, task.id);
  if (present && attempt.end == End::kGivenUp) {
    give_up(store, task, attempt.problem);  // One that has replaced it would fail alike.
  } else if (present == task.created) {
    store.queue.remove(task.id);
  }
  if (creation_of(store.queue, task.id) == task.created)
    throw base::Error("its file cannot be removed");
  return attempt;
}

void TaskWork::end(bool was_interrupted) {
  const bool is_over = attempt_.end == End::kDone || attempt_.end == End::kGivenUp;
  on_end_(was_interrupted && !is_over ? std::nullopt : std::optional(attempt_));
}

}  // namespace clkiln::service

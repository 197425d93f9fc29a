#include "helper/backlog.hpp"

#include "base/text.hpp"
#include "store/payloads.hpp"

namespace clkiln::helper {

base::Digest entry_key_of(const store::Task& task) {
  if (task.id.kind != store::TaskKind::kLaunchCode) return task.id.key;
  return store::decode_launch_code_task(task.payload).key;
}

const Backlog::Tasks& Backlog::tasks() {
  using namespace std::chrono_literals;
  constexpr std::size_t kShortQueue = 64;
  if (tasks_.size() < kShortQueue) return listed_now();
  // A file's time is coarse, so a queue that seems unchanged may not be.
  const base::Duration for_each_task = store_.queue.last_change() == last_change_ ? 5ms : 200us;
  const bool is_due = since_listing_.elapsed() > for_each_task * static_cast<int>(tasks_.size());
  return is_due ? listed_now() : tasks_;
}

const Backlog::Tasks& Backlog::listed_now() {
  last_change_ = store_.queue.last_change();
  Tasks present;
  for (const store::TaskId& id : store_.queue.list()) {
    if (auto known = tasks_.extract(id)) {
      present.insert(std::move(known));
    } else if (auto task = read(id)) {
      present.emplace(id, *std::move(task));
    }
  }
  since_listing_ = base::Stopwatch();
  return tasks_ = std::move(present);
}

std::optional<store::Task> Backlog::read_again(const store::TaskId& id) {
  std::optional<store::Task> task = read(id);
  if (task) tasks_.insert_or_assign(id, *task);
  return task;
}

std::optional<store::Task> Backlog::read(const store::TaskId& id) const {
  try {
    std::optional<store::Task> task = store_.queue.read(id);
    if (!task) return task;
    if (id.kind != store::TaskKind::kLaunchCode) std::string().swap(task->payload);
    if (!task->is_outdated && base::age_of(task->created) < store::Queue::kMaxAge) {
      static_cast<void>(entry_key_of(*task));
      return task;
    }
  } catch (const base::Error& damage) {  // Or it would stop all the others for good.
    store_.log.record_error(base::concat("a pending task is damaged: ", damage.what()), id.key,
                            store::ErrorKind::kNotCaptured);
  }
  store_.queue.remove(id);
  return std::nullopt;
}

}  // namespace clkiln::helper

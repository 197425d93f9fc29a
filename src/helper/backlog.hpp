// A supervisor's view of the queue.
#pragma once

#include <map>
#include <optional>

#include "store/store.hpp"

namespace clkiln::helper {

/// Throws base::FormatError, though not for a task of a Backlog.
base::Digest entry_key_of(const store::Task& task);

/// Reads each task once, and drops the damaged and the expired. Tasks come without their payloads,
/// but for the small one of launch code.
class Backlog {
 public:
  using Tasks = std::map<store::TaskId, store::Task>;

  explicit Backlog(const store::Store& store) : store_(store) {}

  /// May be a little behind: a long queue is listed seldom, and hardly ever while it is unchanged.
  const Tasks& tasks();
  /// With the tasks that have come and gone until now.
  const Tasks& listed_now();
  /// Reads a task again, which may have been done or replaced. Keeps iterators valid.
  std::optional<store::Task> read_again(const store::TaskId& id);
  void forget(const store::TaskId& id) { tasks_.erase(id); }
  void forget_all() { tasks_.clear(); }

 private:
  [[nodiscard]] std::optional<store::Task> read(const store::TaskId& id) const;

  const store::Store& store_;
  Tasks tasks_;
  base::Time last_change_;
  base::Stopwatch since_listing_;
};

}  // namespace clkiln::helper

// Work that waits for the helper. Each task is a file with all that it needs, so that `flush` or a
// later run can take it up.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "base/time.hpp"
#include "core/store/folder.hpp"
#include "os/lock.hpp"
#include "os/process.hpp"

namespace clkiln::store {

enum class TaskKind { kCapture, kMachineCode, kUpload, kLaunchCode, kRecordings };
inline constexpr TaskKind kLastTaskKind = TaskKind::kRecordings;

std::string_view name_of(TaskKind kind);
/// Such a task needs a remote, and no worker.
inline bool is_upload(TaskKind kind) {
  return kind == TaskKind::kUpload || kind == TaskKind::kRecordings;
}

/// There is at most one task for each kind and key. The key is the entry's, unless an entry may
/// have several tasks of that kind.
struct TaskId {
  TaskKind kind = TaskKind::kCapture;
  base::Digest key{};

  auto operator<=>(const TaskId&) const = default;
};

/// "<key>.<kind>": the file's name.
std::string name_of(const TaskId& id);
std::optional<TaskId> task_id_from(std::string_view name);

/// How a worker must be started to see a compiler as an application does.
struct Setup {
  std::string front;
  /// The application's variables that choose and steer the compiler, and its settings. Never a
  /// secret.
  os::Environment variables;
};

struct Task {
  TaskId id;
  /// The key of the entry that it serves, the id of an order, or the destination of recordings.
  base::Digest entry{};
  std::string run;
  os::ProcessId owner;  ///< The process that asked for it.
  base::Time created;
  base::Time due;  ///< Not to be started before this while the owner runs.
  Setup setup;
  std::string payload;  ///< As its front has encoded it.
  /// An earlier release left it, for an entry that no build asks for now. Its payload is not read.
  bool is_outdated = false;
};

std::string encode_task(const Task& task);
/// Throws base::FormatError.
Task decode_task(std::string_view bytes);

struct QueueFull : base::Error {
  QueueFull() : Error("too much work is pending", "run clkiln flush") {}
};

/// Failures are os::Error.
class Queue {
 public:
  /// For each kind, so that uploads to a remote that is down leave room for captures.
  static constexpr std::size_t kMaxTasks = 4096;
  static constexpr std::size_t kMaxTaskSize = std::size_t{512} << 20;
  /// An older task is given up.
  static constexpr base::Duration kMaxAge = std::chrono::hours(7 * 24);

  /// The tasks of a kind may take a quarter of the cache's `max_size`, within 16 MiB and 1 GiB.
  explicit Queue(Folder folder, std::uint64_t max_size = 0, std::string name = "pending");
  /// The tasks that had to be given up, each with the reason as its payload, until a flush has
  /// reported them.
  static Queue of_lost_work(Folder folder) { return Queue(std::move(folder), 0, "lost"); }

  /// Replaces a task with the same id. Throws QueueFull and base::TooLarge.
  void add(const Task& task) const;
  /// For reading a task and then replacing or removing it. It waits only briefly for another
  /// holder.
  [[nodiscard]] os::FileLock hold(const TaskId& id) const;
  [[nodiscard]] bool contains(const TaskId& id) const;
  /// Throws base::FormatError for a damaged task.
  [[nodiscard]] std::optional<Task> read(const TaskId& id) const;
  void remove(const TaskId& id) const;
  [[nodiscard]] std::vector<TaskId> list() const;

 private:
  [[nodiscard]] base::Path path_of(const TaskId& id) const;
  [[nodiscard]] bool take_room(TaskKind kind, std::uint64_t size) const;

  Folder folder_;
  std::string name_;
  std::uint64_t max_bytes_;
};

}  // namespace clkiln::store

#include "core/store/queue.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "os/file.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kTaskFormat{"CLKILN-Q", 3};
constexpr std::array<std::string_view, 5> kTaskKindNames = {"capture", "machine-code", "upload",
                                                            "launch-code", "recordings"};
constexpr std::uint64_t kLeastQueueBytes = std::uint64_t{16} << 20;
constexpr std::uint64_t kMostQueueBytes = std::uint64_t{1} << 30;

/// What the tasks of one kind take at most: a task that is added counts at once, and one that is
/// removed only at the next listing. The file has one for each kind, and may be deleted.
struct Estimate {
  static constexpr std::size_t kSize = 32;  // With a checksum.

  std::uint64_t tasks = 0;
  std::uint64_t bytes = 0;
  base::Time listed;

  static Estimate read(const os::File& file, TaskKind kind) {
    std::string stored = file.read_at(static_cast<std::size_t>(kind) * kSize, kSize);
    stored.resize(kSize);
    base::Reader reader(stored);
    const std::string_view figures = reader.raw(kSize - sizeof(std::uint64_t));
    if (reader.number() != base::checksum(figures)) return {};
    reader = base::Reader(figures);
    return {reader.number(), reader.number(), base::Time(reader.duration())};
  }

  void write(const os::File& file, TaskKind kind) const {
    base::Writer writer;
    writer.number(tasks).number(bytes).number(listed.time_since_epoch().count());
    writer.number(base::checksum(writer.bytes()));
    file.write_at(static_cast<std::size_t>(kind) * kSize, writer.bytes());
  }
};

}  // namespace

std::string_view name_of(TaskKind kind) {
  return kTaskKindNames.at(static_cast<std::size_t>(kind));
}

std::string name_of(const TaskId& id) {
  return base::concat(base::to_hex(id.key), ".", name_of(id.kind));
}

std::optional<TaskId> task_id_from(std::string_view name) {
  const std::size_t dot = name.find('.');
  const auto key = base::digest_from_hex(name.substr(0, dot));
  const auto kind = std::ranges::find(kTaskKindNames, name.substr(dot + 1));
  if (!key || kind == kTaskKindNames.end()) return std::nullopt;
  return TaskId{static_cast<TaskKind>(kind - kTaskKindNames.begin()), *key};
}

std::string encode_task(const Task& task) {
  base::Writer writer;
  writer.number(static_cast<std::uint64_t>(task.id.kind)).digest(task.id.key).text(task.run);
  writer.text(task.owner.container).number(task.owner.pid).number(task.owner.started);
  writer.number(task.created.time_since_epoch().count());
  writer.number(task.due.time_since_epoch().count()).number(task.setup.variables.size());
  for (const auto& [name, value] : task.setup.variables) writer.text(name).text(value);
  return base::seal(kTaskFormat,
                    writer.text(task.payload).digest(task.entry).text(task.setup.front).bytes());
}

Task decode_task(std::string_view bytes) {
  base::Reader reader(base::unseal(kTaskFormat, bytes));
  Task task;
  task.id.kind = reader.choice(kLastTaskKind);
  task.id.key = reader.digest();
  task.run = reader.text();
  task.owner.container = reader.text();
  task.owner.pid = reader.number();
  task.owner.started = reader.number();
  task.created = base::Time(reader.duration());
  task.due = base::Time(reader.duration());
  for (std::size_t left = reader.count(); left > 0; --left) {
    const std::string name(reader.text());
    task.setup.variables[name] = reader.text();
  }
  task.payload = reader.text();
  task.is_outdated = base::version_of(bytes) < kTaskFormat.version;
  task.entry = task.is_outdated ? task.id.key : reader.digest();
  if (!task.is_outdated) task.setup.front = reader.text();
  return task;
}

Queue::Queue(Folder folder, std::uint64_t max_size, std::string name)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      max_bytes_(max_size == 0 ? kMostQueueBytes
                               : std::clamp(max_size / 4, kLeastQueueBytes, kMostQueueBytes)) {}

void Queue::add(const Task& task) const {
  const std::string bytes = encode_task(task);
  if (bytes.size() > kMaxTaskSize) throw base::TooLarge("the task is too large to queue");
  if (!contains(task.id) && !take_room(task.id.kind, bytes.size())) throw QueueFull();
  folder_.write(path_of(task.id), bytes);
}

os::FileLock Queue::hold(const TaskId& id) const {
  return os::queue_for_lock(folder_.lock_path("queue-" + name_of(id)), std::chrono::seconds(2));
}

bool Queue::contains(const TaskId& id) const {
  return folder_.readable() && os::file_info(path_of(id)).has_value();
}

std::optional<Task> Queue::read(const TaskId& id) const {
  if (!folder_.readable()) return std::nullopt;
  const os::File file = os::File::open(path_of(id), os::File::Access::kRead);
  if (!file) return std::nullopt;
  const os::FileInfo info = file.info();
  if (info.type != os::FileInfo::Type::kFile) throw base::FormatError("it is not a file");
  if (info.size > kMaxTaskSize) throw base::FormatError("it is larger than a task may be");
  if (!info.trusted) throw base::FormatError("other users can write to it");
  Task task = decode_task(file.read_all(kMaxTaskSize));
  if (task.id != id) throw base::FormatError("it is the task of another key");
  return task;
}

void Queue::remove(const TaskId& id) const {
  if (folder_.writable() && !os::remove_file(path_of(id))) os::remove_folder_if_empty(path_of(id));
}

std::vector<TaskId> Queue::list() const {
  std::vector<TaskId> ids;
  if (!folder_.readable()) return ids;
  for (const std::string& name : os::list_folder(folder_.path(name_))) {
    if (const auto id = task_id_from(name)) ids.push_back(*id);
  }
  return ids;
}

// A long queue is listed only if it seems full, and then once a second at most.
bool Queue::take_room(TaskKind kind, std::uint64_t size) const {
  constexpr std::uint64_t kFewTasks = 16;
  const os::File file =
      os::create_with_folders(folder_.path(name_ + ".usage"), os::File::Access::kUpdate);
  Estimate estimate = Estimate::read(file, kind);
  const auto fits = [&] {
    return estimate.tasks < kMaxTasks && estimate.bytes + size <= max_bytes_;
  };
  if (estimate.tasks < kFewTasks ||
      (!fits() && base::age_of(estimate.listed) > std::chrono::seconds(1))) {
    estimate = {.listed = base::now()};
    // A fault here must not cost the task.
    for (const TaskId& id : base::default_on<os::Error>([&] { return list(); })) {
      if (id.kind != kind) continue;
      ++estimate.tasks;
      estimate.bytes += os::file_info(path_of(id)).value_or(os::FileInfo{}).size;
    }
  }
  const bool has_room = fits();
  if (has_room) estimate = {estimate.tasks + 1, estimate.bytes + size, estimate.listed};
  estimate.write(file, kind);
  return has_room;
}

base::Path Queue::path_of(const TaskId& id) const {
  return folder_.path(name_) / name_of(id);
}

}  // namespace clkiln::store

#include "base/text.hpp"
#include "cli/doctor/checkup.hpp"
#include "cli/layout.hpp"
#include "cli/output.hpp"
#include "core/store/disk.hpp"
#include "core/store/queue.hpp"
#include "os/file.hpp"
#include "os/lock.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

using base::concat;

Check check_writing(const store::Folder& folder) {
  try {
    const os::ScratchFolder scratch(folder.scratch());
    os::write_file(scratch.path() / "trial", "trial");
    if (os::FileLock(scratch.path() / "trial.lock").held()) {
      return passed("folder", concat(folder.root(), " is writable, and private to this user"));
    }
    return noted("folder",
                 concat(folder.root(),
                        " is on a file system without locks, so processes that start together each "
                        "compile the same program"),
                 "set dir to a folder on a local file system");
  } catch (const os::Error& error) {
    return fault("folder", error.what(), "free some space, or set dir to another folder");
  }
}

Check check_space(const settings::Settings& settings, const store::Folder& folder) {
  constexpr std::uint64_t kLeastRoom = 16'000'000;
  std::uint64_t used = 0;
  for (const store::Stored& item : store::Disk(folder, settings.max_size).list()) used += item.size;
  const std::optional<std::uint64_t> free = os::free_bytes(folder.root());
  const std::string text = concat(
      "the cache holds ", rounded_size(used),
      settings.max_size == 0 ? "" : " of at most " + settings::size_to_text(settings.max_size),
      free ? concat(", and its file system has ", rounded_size(*free), " free") : "");
  constexpr std::uint64_t kFewFiles = 512;
  if (const std::uint64_t files = os::free_files(folder.root()).value_or(kFewFiles);
      files < kFewFiles) {
    return fault("space",
                 concat(text, ", but inodes for only ", counted(files, "more file", "more files"),
                        ", so entries go early"),
                 "remove some files there, or set dir to a folder on another file system");
  }
  if (!free) return passed("space", text);
  if (used + *free < kLeastRoom)
    return fault("space", text, "free some space, or set dir to a folder on a larger file system");
  if (used + *free >= settings.max_size) return passed("space", text);
  return noted("space", text + ", so old entries will go before max_size is reached");
}

Check check_pending(const store::Folder& folder) {
  // A helper starts a task within capture_delay, and ends it within helper_timeout.
  constexpr std::chrono::hours kOverdue(1);
  const store::Queue queue(folder);
  std::uint64_t count = 0;
  base::Time oldest = base::now();
  for (const store::TaskId& id : queue.list()) {
    try {
      const std::optional<store::Task> task = queue.read(id);
      if (!task) continue;
      ++count;
      if (base::age_of(task->created) > base::age_of(oldest)) oldest = task->created;
    } catch (const base::Error& error) {
      return fault("pending", concat("a file of pending work is damaged: ", error.what()),
                   "run clkiln verify");
    }
  }
  if (const std::size_t lost = store::Queue::of_lost_work(folder).list().size(); lost > 0)
    return fault("pending", counted(lost, "task has", "tasks have") + " had to be given up",
                 "clkiln flush says why");
  if (count == 0) return passed("pending", "nothing is waiting to be stored or uploaded");
  const std::string text =
      concat(counted(count, "program is", "programs are"),
             " waiting to be stored or uploaded, the oldest from ", ago(oldest));
  if (base::age_of(oldest) < kOverdue)
    return noted("pending", text, "clkiln flush finishes them now");
  return fault(
      "pending", text,
      "run clkiln flush; a container or batch job that ends too early needs clkiln run --wait");
}

}  // namespace

Checks check_cache(const settings::Settings& settings, const store::Folder& folder) {
  const bool only_reads =
      settings.mode == settings::Mode::kReadOnly || settings.mode == settings::Mode::kOff;
  if (only_reads && folder.readable())
    return {passed("folder", concat(folder.root(), " can be read"))};
  if (folder.problem()) return {fault_from("folder", *folder.problem(), "set dir")};
  if (!folder.writable()) return {noted("folder", concat(settings.dir, " holds no cache yet"))};
  return {check_writing(folder), check_space(settings, folder), check_pending(folder)};
}

}  // namespace clkiln::cli

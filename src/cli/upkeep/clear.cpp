#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/upkeep/removal.hpp"
#include "core/store/queue.hpp"

namespace clkiln::cli {
namespace {

int clear_cache(const Invocation& invocation) {
  const store::Disk disk = cache_to_change(invocation.settings.values);
  store::Removed removed;
  if (disk.folder().writable()) {
    // The tasks go first, or one of them could bring an entry back.
    for (const store::Queue& queue :
         {store::Queue(disk.folder()), store::Queue::of_lost_work(disk.folder())}) {
      for (const store::TaskId& task : queue.list()) queue.remove(task);
    }
    removed = disk.prune(0, base::Time::max());
    disk.folder().remove_litter();
  }
  print_removal(invocation, removed);
  return kSuccess;
}

}  // namespace

Command clear_command() {
  return {.name = "clear",
          .summary = "Empty the cache",
          .description =
              "Removes every entry, recording and pending task from this machine. The "
              "counters stay, and so do shared caches and any file that is not clkiln's.",
          .examples = {"clkiln clear"},
          .options = {json_option()},
          .run = clear_cache,
          .is_local = true};
}

}  // namespace clkiln::cli

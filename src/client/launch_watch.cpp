#include "client/launch_watch.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/once.hpp"
#include "client/tasks.hpp"
#include "os/lock.hpp"
#include "os/mutex.hpp"
#include "os/system.hpp"

namespace clkiln::client {
namespace {

/// By the cache, the key and the folder. With the settings, since a Store may not last.
using Watched = std::map<std::tuple<base::Path, base::Digest, base::Path>,
                         std::pair<settings::Settings, WatchedProgram>>;

struct Watch {
  os::Mutex mutex;
  Watched programs;
  bool looks_at_exit = false;
};

Watch& the_watch() {
  return base::made_once([] { return Watch(); });
}

void look_at(const settings::Settings& settings, const WatchedProgram& program) {
  const store::Folder cache(settings.dir, false);
  const store::TaskId capture{store::TaskKind::kCapture, program.key};
  const bool capture_is_pending = store::Queue(cache).contains(capture);
  // Another run that waits may have begun it early.
  if (capture_is_pending && base::now() < program.capture_due &&
      os::FileLock(cache.lock_path(name_of(capture))).state() != os::FileLock::State::kBusy) {
    return;
  }
  if (std::ranges::includes(program.stored, cl::list_launch_code(program.folder))) return;
  if (!capture_is_pending && !store::Disk(cache, 0).contains(store::Item::kEntry, program.key))
    return;
  store::Store store(settings);
  if (program.add_here == nullptr || !program.add_here(store, program))
    queue_launch_code(store, program.key, program.folder);
}

void look_at_each(const Watched& programs) {
  for (const auto& [id, watched] : programs) {
    try {
      look_at(watched.first, watched.second);
    } catch (const std::exception& error) {
      store::log_line(watched.first, error.what());
    }
  }
}

}  // namespace

void take_last_look_at_launches() noexcept {
  const os::CallerGuard caller_guard;
  Watched programs;
  {
    const std::lock_guard lock(the_watch().mutex);
    programs.swap(the_watch().programs);
  }
  look_at_each(programs);
}

void look_at_launches() {
  std::unique_lock lock(the_watch().mutex);
  const Watched programs = the_watch().programs;
  lock.unlock();
  look_at_each(programs);
}

void watch_launches(const store::Store& store, WatchedProgram program) {
  constexpr std::size_t kMostWatched = 4096;
  if (!os::kHasHelper || !store.cache.writable()) return;
  Watch& watch = the_watch();
  std::unique_lock lock(watch.mutex);
  if (watch.programs.size() >= kMostWatched) {
    lock.unlock();
    take_last_look_at_launches();
    lock.lock();
  }
  auto& watched = watch.programs[{store.settings.dir, program.key, program.folder}];
  watched = {store.settings, std::move(program)};
  const bool is_first = !std::exchange(watch.looks_at_exit, true);
  lock.unlock();
  if (is_first) static_cast<void>(std::atexit(take_last_look_at_launches));
}

}  // namespace clkiln::client

#include "client/launch_watch.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/once.hpp"
#include "cl/variables.hpp"
#include "client/tasks.hpp"
#include "os/lock.hpp"
#include "os/mutex.hpp"
#include "os/system.hpp"
#include "store/seen_files.hpp"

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

/// Whether a launch may have been compiled under other conditions than the program's key holds.
bool conditions_have_changed(const WatchedProgram& program) {
  const cl::Identity& device = *program.device;
  return os::FloatMode::current() != program.build.float_modes.at_build ||
         !cl::changed_variable(*device.quirks).empty() ||
         cl::code_variables(*device.quirks) != device.variables;
}

void look_at(const settings::Settings& settings, const WatchedProgram& program) {
  const store::PendingLaunchCode& build = program.build;
  std::set<std::string> names = cl::list_launch_code(build.folder);
  std::erase_if(names, [&](const std::string& name) { return program.stored.contains(name); });
  if (names.empty()) return;

  store::Store store(settings);
  const store::Disk& disk = store.cache.disk();
  const store::TaskId capture{store::TaskKind::kCapture, build.key};
  if (!store.queue.contains(capture) && !disk.contains(store::Item::kEntry, build.key)) return;
  if (!conditions_have_changed(program))
    store::SeenFiles(disk, build.key, build.folder).note_launch_code(names, program.since);

  // Another run that waits may have begun it early.
  if (store.queue.contains(capture) && base::now() < program.capture_due &&
      os::FileLock(store.folder.lock_path(name_of(capture))).state() !=
          os::FileLock::State::kBusy) {
    return;
  }
  if (program.add_here == nullptr || !program.add_here(store, program))
    queue_launch_code(store, build, program.device->driver_library);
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
  auto& watched = watch.programs[{store.settings.dir, program.build.key, program.build.folder}];
  program.since = std::min(program.since, watched.second.since);
  watched = {store.settings, std::move(program)};
  const bool is_first = !std::exchange(watch.looks_at_exit, true);
  lock.unlock();
  if (is_first) static_cast<void>(std::atexit(take_last_look_at_launches));
}

}  // namespace clkiln::client

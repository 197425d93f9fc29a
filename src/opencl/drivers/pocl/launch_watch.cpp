#include "opencl/drivers/pocl/launch_watch.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/once.hpp"
#include "core/engine/recorder.hpp"
#include "core/service/client/connection.hpp"
#include "core/service/client/launch.hpp"
#include "core/service/client/tasks.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/cl/variables.hpp"
#include "opencl/drivers/pocl/launch_time.hpp"
#include "opencl/drivers/pocl/seen_files.hpp"
#include "opencl/scan/key.hpp"
#include "os/lock.hpp"
#include "os/module.hpp"
#include "os/mutex.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"

namespace clkiln::pocl {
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

store::Task task_for(const settings::Settings& settings, const WatchedProgram& program) {
  return as_launch_task(
      service::make_task({}, opencl::setup_for(settings, program.device->driver_library)),
      program.build);
}

/// Returns whether that leaves the helper nothing.
bool add_seen_launch_code(store::Store& store, const WatchedProgram& program) {
  const store::EntryPtr entry =
      store.cache.disk().read_entry(program.build.key, store::Disk::Use::kNo);
  if (!entry) return false;
  bool has_all = true;
  add_launch_code(store, *entry, program.build.folder, [&](const std::set<std::string>&) {
    has_all = false;
    return LaunchCode();
  });
  return has_all;
}

/// Which libraries this process has had from the driver, which keeps the launched ones loaded:
/// PoCL 7 the last 128.
class UsedLaunchCode {
 public:
  bool has(const WatchedProgram& program, const std::string& name) {
    if (program.may_be_exported && is_generic(name)) return true;
    if (!loaded_) {
      const os::LoadedLibraries libraries;
      const base::Path here = os::working_folder();
      loaded_.emplace();
      for (const os::LoadedLibrary& library : libraries.all())
        loaded_->insert(os::joined(here, library.path).lexically_normal());
    }
    return loaded_->contains((program.build.folder / name).lexically_normal());
  }

 private:
  std::optional<std::set<base::Path>> loaded_;
};

void look_at(const settings::Settings& settings, const WatchedProgram& program,
             UsedLaunchCode& used) {
  const PendingLaunchCode& build = program.build;
  std::set<std::string> names = list_launch_code(build.folder);
  if (build.recording) engine::add_to_recording(store::Store(settings), *build.recording, names);
  std::erase_if(names, [&](const std::string& name) { return program.stored.contains(name); });
  if (names.empty()) return;

  store::Store store(settings);
  const store::Disk& disk = store.cache.disk();
  const store::TaskId capture{store::TaskKind::kCapture, build.key};
  if (!store.queue.contains(capture) && !disk.contains(store::Item::kEntry, build.key)) return;
  // Other processes write to the folder too, under conditions of their own.
  std::erase_if(names, [&](const std::string& name) { return !used.has(program, name); });
  if (!conditions_have_changed(program))
    SeenFiles(disk, build.key, build.folder).note_launch_code(names, program.since);

  // Another run that waits may have begun it early.
  if (store.queue.contains(capture) && base::now() < program.capture_due &&
      os::FileLock(store.folder.lock_path(name_of(capture))).state() !=
          os::FileLock::State::kBusy) {
    return;
  }
  if (!program.adds_here || !add_seen_launch_code(store, program))
    service::queue_task(store, task_for(settings, program));
}

void count_saved_launches(const Watched& programs, UsedLaunchCode& used) {
  for (const auto& each : programs) {
    const WatchedProgram& program = each.second.second;
    if (!program.saves_compiles) continue;
    store::log_failure(each.second.first, "statistics: ", [&] {
      base::Duration saved{};
      for (const std::string& name : program.stored) {
        if (used.has(program, name)) saved += launch_time_of(program.build.folder / name);
      }
      if (saved.count() > 0)
        store::Store(each.second.first).log.remark(store::Remark::Kind::kSavedLater, saved);
    });
  }
}

void look_at_each(const Watched& programs, UsedLaunchCode& used) {
  for (const auto& each : programs) {
    store::log_failure(each.second.first, "launch code: ", [&] {
      look_at(each.second.first, each.second.second, used);
    });
  }
}

void tell_service_to_forget(const Watched& programs) {
  const base::Path* told = nullptr;
  for (const auto& each : programs) {
    const settings::Settings& settings = each.second.first;
    if (told != nullptr && *told == settings.dir) continue;
    told = &settings.dir;
    store::log_failure(settings, "launch code: ", [&] {
      service::send_if_running(service::find_helper(settings), settings, service::Leave());
    });
  }
}

void ask_service_to_watch(const settings::Settings& settings, WatchedProgram program) {
  const base::Path helper = service::find_helper(settings);
  program.build.may_be_in_vain = true;
  if (!helper.empty())
    service::send_request(helper, settings, service::Watch{task_for(settings, program)});
}

}  // namespace

void take_last_look_at_launches() noexcept {
  const os::CallerGuard caller_guard;
  Watched programs;
  {
    const std::lock_guard lock(the_watch().mutex);
    programs.swap(the_watch().programs);
  }
  UsedLaunchCode used;
  count_saved_launches(programs, used);
  look_at_each(programs, used);
  tell_service_to_forget(programs);
}

void note_export(const base::Digest& key) {
  const std::lock_guard lock(the_watch().mutex);
  for (auto& [place, watched] : the_watch().programs) {
    if (watched.second.build.key == key) watched.second.may_be_exported = true;
  }
}

void look_at_launches() {
  std::unique_lock lock(the_watch().mutex);
  const Watched programs = the_watch().programs;
  lock.unlock();
  UsedLaunchCode used;
  look_at_each(programs, used);
}

void watch_launches(const store::Store& store, const scan::Recipe& recipe, WatchedProgram program) {
  constexpr std::size_t kMostWatched = 4096;
  if (!os::kHasHelper || !store.cache.writable()) return;
  if (store.settings.record) program.build.recording = scan::fingerprint_of(recipe);
  Watch& watch = the_watch();
  std::unique_lock lock(watch.mutex);
  if (watch.programs.size() >= kMostWatched) {
    lock.unlock();
    take_last_look_at_launches();
    lock.lock();
  }
  auto& watched = watch.programs[{store.settings.dir, program.build.key, program.build.folder}];
  const bool is_new = !watched.second.device;
  program.since = std::min(program.since, watched.second.since);
  program.saves_compiles = program.saves_compiles || watched.second.saves_compiles;
  program.may_be_exported = program.may_be_exported || watched.second.may_be_exported;
  watched = {store.settings, program};
  const bool is_first = !std::exchange(watch.looks_at_exit, true);
  lock.unlock();
  if (is_first) static_cast<void>(std::atexit(take_last_look_at_launches));
  if (is_new)
    store::log_failure(store.settings, "launch code: ", [&] {
      ask_service_to_watch(store.settings, std::move(program));
    });
}

}  // namespace clkiln::pocl

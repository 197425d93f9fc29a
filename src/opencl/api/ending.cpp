#include "opencl/api/ending.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/once.hpp"
#include "base/text.hpp"
#include "core/engine/order_keeper.hpp"
#include "core/service/client/finish.hpp"
#include "core/service/client/launch.hpp"
#include "opencl/api/refusal.hpp"
#include "opencl/drivers/pocl/launch_watch.hpp"
#include "os/exit.hpp"
#include "os/foreground.hpp"
#include "os/mutex.hpp"
#include "os/system.hpp"

namespace clkiln::api {
namespace {

struct Ending {
  os::Mutex mutex;
  std::uint64_t builds_begun = 0;
  /// The process of each by its number: a forked child has the builds but not their threads.
  std::map<std::uint64_t, int> builds;
  std::map<os::Environment, settings::Settings> caches;
};

Ending& the_ending() {
  return base::made_once([] { return Ending(); });
}

std::atomic<bool> exit_has_begun = false;
std::atomic<bool> exit_leaves_builds = false;
std::atomic<bool> may_have_captures = false;
thread_local int builds_in_this_thread = 0;

/// For those that have begun by now, one after another. Returns false if one of them hangs.
bool await_builds() {
  Ending& ending = the_ending();
  std::unique_lock lock(ending.mutex);
  const std::map<std::uint64_t, int> builds = ending.builds;
  lock.unlock();
  const auto has_ended = [&](std::uint64_t number) {
    const std::lock_guard briefly(ending.mutex);
    return !ending.builds.contains(number);
  };
  for (const auto& [number, process] : builds) {
    for (const base::Stopwatch waited; process == os::this_pid() && !has_ended(number);) {
      if (waited.elapsed() > settings::Settings().helper_timeout) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return true;
}

std::vector<settings::Settings> noted_caches() {
  std::vector<settings::Settings> all;
  const std::lock_guard lock(the_ending().mutex);
  for (const auto& [variables, settings] : the_ending().caches) all.push_back(settings);
  return all;
}

/// Or what is left of one that another process has replaced.
bool has_pending_capture(const settings::Settings& settings) {
  const os::ProcessId self = os::this_process();
  return service::has_task(
      store::Queue(store::Folder(settings.dir, false)), [&](const store::Task& task) {
        return task.owner == self && (task.id.kind == store::TaskKind::kCapture ||
                                      task.id.kind == store::TaskKind::kLaunchCode);
      });
}

/// Returns when the tasks of this run are done. Throws base::Error if some of them cannot be.
void flush_run(const settings::Settings& settings, const std::function<void()>& on_long_wait) {
  const base::Path helper = service::find_helper(settings);
  if (helper.empty()) {
    if (!os::kHasHelper || settings.remote.empty()) return;
    throw base::Error("nothing is uploaded, because the clkiln command was not found",
                      "put it on PATH, or name it in the helper setting");
  }
  const service::Shortfall shortfall =
      service::finish(helper, settings, {store::run_id()}, on_long_wait);
  if (!shortfall.problems.empty())
    throw base::Error(base::join(shortfall.problems, "; "), "clkiln explain says more");
}

/// As `clkiln run` does: the end of a container or a batch job kills the helper.
void await_captures() {
  if (!os::kHasHelper || os::is_on_plain_terminal() || os::get_variable(store::kRunVariable))
    return;
  for (const settings::Settings& settings : noted_caches()) {
    store::log_failure(settings, "", [&] {
      if (!has_pending_capture(settings)) return;
      pocl::look_at_launches();
      flush_run(settings,
                [] { os::write_to_stderr(base::concat("clkiln: ", service::kWaitNotice, "\n")); });
    });
  }
}

void end_process() noexcept {
  if (exit_has_begun.exchange(true)) return;
  exit_leaves_builds = builds_in_this_thread > 0;
  if (exit_leaves_builds) return;
  const os::CallerGuard caller_guard;
  try {
    exit_leaves_builds = !await_builds();
    if (may_have_captures) await_captures();
  } catch (const std::exception&) {
    // The process ends as it would have without the wait.
  }
}

// Once when the library is loaded, which is mostly on the main thread, and once when a driver is.
[[maybe_unused]] const bool kWatchesExit = (os::before_exit(end_process), true);
std::atomic<bool> watches_exit_before_driver = false;

}  // namespace

BuildUnderWay::BuildUnderWay() {
  if (!watches_exit_before_driver.exchange(true)) os::before_exit(end_process);
  Ending& ending = the_ending();
  const std::lock_guard lock(ending.mutex);
  number_ = ending.builds_begun++;
  ending.builds[number_] = os::this_pid();
}

BuildUnderWay::~BuildUnderWay() {
  const std::lock_guard lock(the_ending().mutex);
  the_ending().builds.erase(number_);
}

BuildInThisThread::BuildInThisThread() {
  ++builds_in_this_thread;
}

BuildInThisThread::~BuildInThisThread() {
  --builds_in_this_thread;
}

void call_back(base::Action callback) {
  os::before_exit_here(end_process);
  callback();
  os::before_exit_here(nullptr);
}

void note_cache(const settings::Settings& settings) {
  if (!writes_entries(settings.mode)) return;
  os::Environment variables = settings::to_environment(settings);
  const std::lock_guard lock(the_ending().mutex);
  the_ending().caches.try_emplace(std::move(variables), settings);
}

void note_capture() {
  may_have_captures = true;
}

void flush_all() {
  if (os::other_threads_were_ended()) return;
  require(await_builds(), CLKILN_WORK_PENDING, "a build does not end");
  pocl::look_at_launches();
  engine::keep_orders();
  std::vector<std::string> problems;
  for (const settings::Settings& settings : noted_caches()) {
    try {
      flush_run(settings, [] {});
    } catch (const base::Error& error) {
      problems.emplace_back(error.what());
    }
  }
  if (!problems.empty()) throw Refusal(CLKILN_WORK_PENDING, base::join(problems, "\n"));
}

bool is_exiting() {
  return exit_has_begun || os::other_threads_were_ended();
}

bool has_left_builds() {
  return exit_leaves_builds || os::other_threads_were_ended();
}

void keep_forever(const void* owner) noexcept {
  struct Kept {
    const void* owner;
    Kept* earlier;
  };
  static std::atomic<Kept*> last = nullptr;
  if (os::other_threads_were_ended()) return;
  if (auto* kept = new (std::nothrow) Kept{owner, nullptr}) kept->earlier = last.exchange(kept);
}

}  // namespace clkiln::api

#include "helper/head_start.hpp"

#include <set>
#include <system_error>

#include "store/event_log.hpp"

namespace clkiln::helper {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kLongestRun = 30s;

/// Passes over the tasks that are in `seen`, and adds those that it reads.
std::optional<store::Task> new_task_of(const std::string& run, const store::Queue& queue,
                                       std::set<store::TaskId>& seen) {
  for (const store::TaskId& id : queue.list()) {
    if (id.kind != store::TaskKind::kMachineCode || !seen.insert(id).second) continue;
    try {
      if (std::optional<store::Task> task = queue.read(id); task && task->run == run) return task;
    } catch (const base::Error&) {
      continue;  // A supervisor reports it.
    }
  }
  return std::nullopt;
}

std::optional<PreparedWorker> watch_queue(const settings::Settings& settings,
                                          const std::string& run, const std::future<void>& over) {
  const base::Stopwatch running;
  const auto ends_within = [&](base::Duration time) {
    return over.wait_for(time) == std::future_status::ready;
  };
  std::set<store::TaskId> seen;
  std::optional<store::Task> task;
  while (!task) {
    // Seldom, since a thousand ranks may share the folder.
    if (ends_within(100ms + running.elapsed() / 8) || running.elapsed() > kLongestRun) return {};
    task = new_task_of(run, store::Queue(store::Folder(settings.dir, false)), seen);
  }
  os::FileLock only_one(
      store::Folder(settings.dir, false).lock_path("head-start-" + os::this_process().container));
  if (!only_one.held()) return {};
  PreparedWorker prepared{std::move(only_one), task->environment,
                          worker_for(*task, settings, Urgency::kAwaited)};
  prepared.worker.prepare({task->id.key});
  if (!ends_within(kLongestRun - running.elapsed()) || prepared.worker.has_ended()) return {};
  return prepared;
}

}  // namespace

HeadStart::HeadStart(const settings::Settings& settings, const std::string& run) {
  // It holds none of the slots by which that setting is kept.
  if (!settings.machine_code || settings.max_workers != 0) return;
  try {
    worker_ = std::async(std::launch::async, [settings, run, over = over_.get_future()] {
      try {
        return watch_queue(settings, run, over);
      } catch (const std::exception& error) {
        store::log_line(settings, error.what());
        return std::optional<PreparedWorker>();
      }
    });
  } catch (const std::system_error&) {
    // With no thread to spare, the worker starts afterwards.
  }
}

std::optional<PreparedWorker> HeadStart::take() {
  if (!worker_.valid()) return std::nullopt;
  over_.set_value();
  return worker_.get();
}

}  // namespace clkiln::helper

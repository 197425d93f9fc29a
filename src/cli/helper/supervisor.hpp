// Works through the queue, with one process for each task, so that a driver that crashes or hangs
// costs that task alone. Any number of supervisors may share a queue.
#pragma once

#include <string>
#include <vector>

#include "base/settings.hpp"

namespace clkiln::cli {

/// The exit status of a worker whose task should stay in the queue for another time or place.
inline constexpr int kTryLater = 75;

/// What a supervisor did not get done.
struct Shift {
  std::size_t left = 0;               ///< Tasks that are still pending.
  std::vector<std::string> problems;  ///< Of uploads, and of workers that crashed or hung.
};

/// In the background: takes each task when it is due or its owner has gone, and returns when none
/// is left. Returns at once if this container has a server already.
void serve_queue(const base::Settings& settings);

/// Does the tasks of one run now, and those that they lead to.
Shift finish_run(const base::Settings& settings, const std::string& run);

/// The same for every run that has a task.
Shift finish_all(const base::Settings& settings);

}  // namespace clkiln::cli

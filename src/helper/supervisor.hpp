// Works through the queue, by way of workers, so that a driver that crashes or hangs costs one task
// alone. Any number of supervisors may share a queue.
#pragma once

#include <string>
#include <vector>

#include "settings/settings.hpp"

namespace clkiln::helper {

class HeadStart;

/// What a supervisor did not get done.
struct Unfinished {
  std::size_t left = 0;               ///< Tasks that are still pending.
  std::size_t dropped = 0;            ///< Uploads that can never be done.
  std::vector<std::string> problems;  ///< Of uploads, and of workers that crashed or hung.
};

/// In the background: takes each task when it is due or its owner has gone, and returns when none
/// is left. Returns at once if this container has such a supervisor already.
void serve_queue(const settings::Settings& settings);

/// Does the tasks of one run now, and those that they lead to.
Unfinished finish_run(const settings::Settings& settings, const std::string& run,
                      HeadStart* head_start = nullptr);

/// The same for every run that has a task.
Unfinished finish_all(const settings::Settings& settings);

}  // namespace clkiln::helper

// Loading a GPU's driver takes about as long as all else that adding machine code does. So a
// command that will wait for that has a worker load it while the application still runs. The worker
// makes no context until it gets its task, and so takes nothing of the card from the application.
#pragma once

#include <future>
#include <optional>
#include <string>

#include "helper/task_workers.hpp"

namespace clkiln::helper {

class HeadStart {
 public:
  /// Watches the queue for the run's first such task, on a thread of its own. Never fails.
  HeadStart(const settings::Settings& settings, const std::string& run);
  HeadStart(const HeadStart&) = delete;
  HeadStart& operator=(const HeadStart&) = delete;
  ~HeadStart() { take(); }

  /// Stops watching. Nothing if no task came, or the run was too long for the gain to matter.
  std::optional<PreparedWorker> take();

 private:
  std::promise<void> over_;
  std::future<std::optional<PreparedWorker>> worker_;
};

}  // namespace clkiln::helper

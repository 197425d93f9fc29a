// Waiting for the service to do tasks.
#pragma once

#include <functional>

#include "core/service/client/protocol.hpp"
#include "settings/settings.hpp"

namespace clkiln::service {

/// A wait that the user has not asked for says so on standard error, once it has lasted this long.
inline constexpr base::Duration kSilentWait = std::chrono::seconds(3);
inline constexpr std::string_view kWaitNotice = "waiting until the compiled programs are stored";

/// What did not get done.
struct Shortfall {
  std::uint64_t left = 0;             ///< Tasks that are still pending.
  std::vector<store::TaskId> lost;    ///< In store::Queue::of_lost_work.
  std::vector<std::string> problems;  ///< Of both, each said once.
};

/// Returns when the tasks of the request are done, or cannot be. Replaces a service that dies or
/// hangs. `on_long_wait` is called after kSilentWait. Throws base::Error if no service answers.
Shortfall finish(const base::Path& helper, settings::Settings settings, const Finish& request,
                 const std::function<void()>& on_long_wait);

/// Whether `is_wanted` holds for a task in the queue. One that cannot be read might be wanted.
bool has_task(const store::Queue& queue, const std::function<bool(const store::Task&)>& is_wanted);

}  // namespace clkiln::service

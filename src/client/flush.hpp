// Waiting for the helper to do this run's tasks.
#pragma once

#include <string_view>

#include "base/time.hpp"
#include "settings/settings.hpp"

namespace clkiln::client {

/// A wait that the user has not asked for says so on standard error, once it has lasted this long.
inline constexpr base::Duration kSilentWait = std::chrono::seconds(3);
inline constexpr std::string_view kWaitNotice = "waiting until the compiled programs are stored";

enum class Wait { kSilent, kWithNotice };

/// Whether the cache has a capture that this process has queued, or what is left of one that
/// another process has replaced.
bool has_pending_capture(const settings::Settings& settings);

/// Returns when the tasks are done. Throws base::Error if some of them cannot be.
void flush_run(const settings::Settings& settings, Wait wait);

}  // namespace clkiln::client

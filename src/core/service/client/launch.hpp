// Finding the helper, and what it is started with.
#pragma once

#include <string>

#include "core/store/queue.hpp"
#include "os/process.hpp"
#include "settings/settings.hpp"

namespace clkiln::service {

/// Set for a worker. A layer that finds it leaves every call alone.
inline constexpr const char* kHelperVariable = "CLKILN_IN_HELPER";
/// Its value for a worker that nobody waits for, which lowers its priority.
inline constexpr const char* kInBackground = "background";
/// For a worker: where its service listens, and for which of that one's callers it works.
inline constexpr const char* kServiceVariable = "CLKILN_SERVICE";
inline constexpr const char* kCallerVariable = "CLKILN_CALLER";

/// The `clkiln` command: the `helper` setting, or else the one that was installed with this library
/// or program, wherever the two have been moved, or else the one on PATH. Empty if there is none,
/// on a system that has no helper, and in a set-uid process.
base::Path find_helper(const settings::Settings& settings);

/// The one line with which `what` is refused on a system that has no helper.
base::Error lack_of_helper(std::string_view what, const std::string& advice);
base::Error lack_of_remotes();

/// Whether a store::Setup carries this variable, whatever its front.
bool is_in_every_setup(std::string_view variable);
/// A front's own variables, and those, as this process has them.
store::Setup make_setup(const settings::Settings& settings, std::string front = {},
                        os::Environment variables = {});

}  // namespace clkiln::service

// The application's side of the helper process.
#pragma once

#include <string>
#include <vector>

#include "base/process.hpp"
#include "base/settings.hpp"
#include "engine/tiers.hpp"
#include "store/queue.hpp"

namespace clkiln::engine {

/// `clkiln run` gives its processes one id in this variable.
inline constexpr const char* kRunVariable = "CLKILN_RUN";
/// The whole of OPENCL_LAYERS: ocl-icd cuts that variable short where it stands.
inline constexpr const char* kLayerListVariable = "CLKILN_LAYER_LIST";
/// Set for the helper. A layer that finds it leaves every call alone.
inline constexpr const char* kHelperVariable = "CLKILN_IN_HELPER";
/// `clkiln run --fail-on-miss` names a file in this variable, which gets a line for each miss.
inline constexpr const char* kMissListVariable = "CLKILN_MISS_LIST";

/// From kRunVariable, or else this process's own.
std::string run_id();

/// The `clkiln` command; empty if none is installed, and in a set-uid process.
std::string find_helper(const base::Settings& settings);

/// `clkiln helper <arguments>`, with this process's environment and these settings.
base::Launch helper_launch(const std::string& helper, const base::Settings& settings,
                           const std::vector<std::string>& arguments);

/// Whether a task carries this variable from its owner to the process that does it.
bool travels_with_task(std::string_view variable);

/// A task of this process, due at once.
store::Task make_task(const store::TaskId& id, const base::Settings& settings);

/// Held by the one helper that serves the queue for the processes of this container. Those with
/// other remotes get a server of their own, which has their credentials.
std::string server_lock_path(const store::Folder& folder, const base::Settings& settings);

/// Starts `clkiln helper serve` unless it runs already.
void wake_helper(const std::string& helper, const base::Settings& settings,
                 const store::Folder& folder);

/// Queues the task and wakes the helper. Wakes it also for a full queue, which nothing else drains.
void hand_over(const store::Task& task, const std::string& helper, const Tiers& tiers);

}  // namespace clkiln::engine

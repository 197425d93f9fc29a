// Finding the helper, and what it is started with.
#pragma once

#include <string>

#include "os/process.hpp"
#include "settings/settings.hpp"

namespace clkiln::client {

/// The whole of OPENCL_LAYERS: ocl-icd cuts that variable short where it stands.
inline constexpr const char* kLayerListVariable = "CLKILN_LAYER_LIST";
/// The application's loader and driver. It may have found them by its own RPATH, as in a conda
/// environment, where the helper would find others.
inline constexpr const char* kLoaderVariable = "CLKILN_APPLICATION_LOADER";
inline constexpr const char* kDriverVariable = "CLKILN_APPLICATION_DRIVER";
/// Set for the helper. A layer that finds it leaves every call alone.
inline constexpr const char* kHelperVariable = "CLKILN_IN_HELPER";
/// Its value for a worker that nobody waits for, which lowers its priority.
inline constexpr const char* kInBackground = "background";

/// The `clkiln` command: the `helper` setting, or else the one that was installed with this library
/// or program, wherever the two have been moved, or else the one on PATH. Empty if there is none,
/// on a system that has no helper, and in a set-uid process.
base::Path find_helper(const settings::Settings& settings);

/// The one line with which `what` is refused on a system that has no helper.
base::Error lack_of_helper(std::string_view what, const std::string& advice);
base::Error lack_of_remotes();

/// This process's variables, with the loader's path, with just the layers that lie below clkiln,
/// and with none that would have a driver write to the application's files.
os::Environment helper_environment();

/// `clkiln helper <role>`, with this process's environment and these settings.
os::Launch helper_launch(const base::Path& helper, const settings::Settings& settings,
                         const std::string& role);

}  // namespace clkiln::client

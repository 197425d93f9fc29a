// What `clkiln warm` has to do: each recipe for each compiler, but for what is known to be cached.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/service/client/protocol.hpp"
#include "core/store/recording.hpp"
#include "core/store/store.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::cli {

using Status = service::Reply::Status;

/// One recipe on one device.
struct WarmItem {
  std::string name;
  std::string device_name;
  /// Makes the job when its turn comes, so that recordings need not all be in memory. Empty if the
  /// reply is known without a worker.
  std::function<service::CompileJob()> make_job;
  store::Setup setup;  ///< Of its worker.
  service::Reply reply;
  scan::RecipePtr file_recipe;  ///< Null for a recording.

  unsigned most_workers = ~0U;  ///< That suit its driver.
  bool is_link = false;
  base::Duration recorded_time{};
  std::size_t size = 0;  ///< Of its source, which stands in for a time that is not known.
};
using WarmItems = std::vector<WarmItem>;

// compilers.cpp

/// Those that are to be warmed.
struct Compilers {
  std::vector<cl::Identity> devices;  ///< Of twins, one.
  std::vector<base::Path> nvrtcs;
  std::vector<std::string> package_folders;  ///< Python's, in this environment.
  std::vector<std::string> architectures;    ///< For NVRTC. With none, the recorded one.
  bool are_chosen = false;                   ///< So the others' recordings are not missed.
};

/// Those present that any of `choices` names, or all if there is none. Throws if that leaves a
/// choice, an architecture or the whole with no compiler.
Compilers choose_compilers(const settings::Settings& settings,
                           const std::vector<std::string>& choices,
                           const std::vector<std::string>& architectures);

// recordings.cpp

/// Fetches those that the remotes list, and plans all that were used `since`. Says what went wrong
/// with a remote, and then sets `has_fault`.
WarmItems plan_recordings(store::Store& store, const Compilers& compilers, base::Time since,
                          bool& has_fault);

/// Why a worker cannot have this variable as the application had it. Nothing if this environment
/// has that value.
std::optional<service::Reply> skipped_for(const std::string& name,
                                          const store::OwnVariable& variable);

/// "NAME (APPLICATION, recording ID)"
std::string name_of_recording(const store::Recording& recording, const base::Digest& id,
                              std::string_view unnamed);

// plan_opencl.cpp and plan_nvrtc.cpp. These throw base::FormatError for a damaged recording.

WarmItems plan_opencl(store::Store& store, const Compilers& compilers, const base::Digest& id,
                      const store::Recording& stored);
WarmItems plan_nvrtc(const settings::Settings& settings, const Compilers& compilers,
                     const base::Digest& id, const store::Recording& stored);

/// Each file with each of `options`. Throws for a file that cannot be read.
WarmItems plan_files(store::Store& store, const Compilers& compilers,
                     const std::vector<std::string>& files,
                     const std::vector<std::optional<std::string>>& options);

}  // namespace clkiln::cli

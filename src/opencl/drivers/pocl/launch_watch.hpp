// Noticing the launch code that the driver compiles while this process runs. Launches do not pass
// through clkiln, so it looks into the programs' folders when the process exits, and queues a task
// if one holds something new. For a process that ends in another way, the service does that.
#pragma once

#include <set>
#include <string>

#include "core/store/store.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/drivers/pocl/launch_code.hpp"

namespace clkiln::pocl {

struct WatchedProgram {
  PendingLaunchCode build;
  std::shared_ptr<const cl::Identity> device;
  std::set<std::string> stored;    ///< The names of the files that the cache has already.
  base::Time capture_due;          ///< A capture that has not begun takes all there is.
  base::Time since = base::now();  ///< A library that is older was not seen being compiled.
  /// What it can, in this process, since the job may end before a helper starts.
  bool adds_here = false;
  /// With no clkiln, the driver would have compiled whichever of the `stored` files it has used.
  bool saves_compiles = false;
  /// For an export the driver compiles the generic ones. Only that of a hit is seen.
  bool may_be_exported = false;
};

void watch_launches(const store::Store& store, const scan::Recipe& recipe, WatchedProgram program);

/// The application has asked a hit for its binary.
void note_export(const base::Digest& key);

/// Looks now, and goes on watching.
void look_at_launches();

/// Looks now, as the exit would, and forgets the programs.
void take_last_look_at_launches() noexcept;

}  // namespace clkiln::pocl

// Noticing the launch code that the driver compiles while this process runs. Launches do not pass
// through clkiln, so it looks into the programs' folders when the process exits. Only if one holds
// something new is a task queued, so a run that compiles nothing starts no helper.
#pragma once

#include <set>
#include <string>

#include "cl/identity.hpp"
#include "store/payloads.hpp"
#include "store/store.hpp"

namespace clkiln::client {

struct WatchedProgram {
  store::PendingLaunchCode build;
  std::shared_ptr<const cl::Identity> device;
  std::set<std::string> stored;    ///< The names of the files that the cache has already.
  base::Time capture_due;          ///< A capture that has not begun takes all there is.
  base::Time since = base::now();  ///< A library that is older was not seen being compiled.
  /// If set, adds what it can in this process, and returns whether that leaves the helper nothing.
  bool (*add_here)(store::Store&, const WatchedProgram&) = nullptr;
};

void watch_launches(const store::Store& store, WatchedProgram program);

/// Looks now, and goes on watching.
void look_at_launches();

/// Looks now, as the exit would, and forgets the programs.
void take_last_look_at_launches() noexcept;

}  // namespace clkiln::client

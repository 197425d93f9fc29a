// The helper's side of a capture that is too dear for the application.
#pragma once

#include <string>

#include "engine/tiers.hpp"
#include "store/queue.hpp"

namespace clkiln::cli {

/// Builds the task's recipe again, which hits the driver's own cache, and stores the binary with
/// the launch code that the application left there. Returns false to leave the task for a place
/// that has its device.
bool capture_task(engine::Tiers& tiers, const store::Task& task);

/// The first device on which the recipe has this key; null if there is none.
cl_device_id device_with_key(const cl::Dispatch& cl, const key::Recipe& recipe,
                             const base::Digest& key);

/// Where to make a private cache for a driver: a folder that may hold code, and whose path has
/// nothing in it that a driver's own command lines would trip over.
std::string driver_scratch_parent(const store::Folder& folder);

/// Has a new process load the entry into an empty driver cache, since a driver exports a damaged
/// file from its own cache as it is. Throws with the reason if the code does not load.
void check_captured_code(engine::Tiers& tiers, const cl::Quirks& quirks, const key::Recipe& recipe,
                         const store::Entry& entry);

/// That process. Returns its exit status.
int check_code_in(const std::string& scratch);

}  // namespace clkiln::cli

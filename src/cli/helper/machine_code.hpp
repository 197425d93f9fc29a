// The helper's side of machine code.
#pragma once

#include <optional>
#include <string>

#include "engine/tiers.hpp"
#include "store/queue.hpp"

namespace clkiln::cli {

/// The first such device; null if there is none.
cl_device_id device_with_fingerprint(const cl::Dispatch& cl, const base::Digest& fingerprint);

/// Adds machine code to the task's entry. Returns false to leave the task for a place that has its
/// device. Throws with the reason if the entry must stay as it is.
bool machine_code_task(engine::Tiers& tiers, const store::Task& task);

/// The code that the driver makes of the entry's binary with these options, once it has been loaded
/// and has shown the same kernels. `driver_cache` is this process's, and no other's. Throws with
/// the reason if there is none.
std::string make_machine_code(const cl::Dispatch& cl, cl_context context, cl_device_id device,
                              const cl::Quirks& quirks, const store::Entry& entry,
                              const std::optional<std::string>& options,
                              const std::string& driver_cache);

}  // namespace clkiln::cli

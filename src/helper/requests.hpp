// What a worker does for each kind of request. Failures are base::Error. Each may change the
// working folder.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "helper/drivers.hpp"
#include "store/payloads.hpp"

namespace clkiln::helper {

// compile.cpp

/// Sends a recipe down the one path, in the place of the application that it came from.
client::CompileReply compile(Drivers& drivers, const client::CompileRequest& request);

// guess.cpp

/// The recipe as an application in this working folder would resolve it now. If a header has gone,
/// as it was recorded. Throws key::Bypass, and Unreproducible if another process has its lease.
key::Recipe recipe_to_guess(const store::Store& store, const key::Recipe& recorded,
                            const cl::Identity& device);

/// Under the key's lease. Throws Unreproducible if the application was first.
void begin_guess(const store::Store& store, const base::Digest& key);

// capture.cpp

/// Builds the task's recipe again, which hits a copy from the driver's own cache, and stores the
/// binary with the application's launch code. Returns false if its device is not here.
bool capture(Drivers& drivers, const store::Task& task);

// export.cpp

struct Export {
  cl_program program = nullptr;
  const store::Entry& entry;  ///< With all but the binary.
  std::optional<std::string> options;
  std::function<cl::Program()> build_again;
  cl::LaunchCode launch_code;  ///< To go into the binary.
};

/// A binary that has been loaded again, from a driver whose export is slow and whose cache is
/// private.
std::string export_slowly(Drivers& drivers, const Drivers::Device& device, const Export& wanted);

// launch_code.cpp

/// Adds what is new in the folder to its entry's supplement, and has this host's work on the entry
/// uploaded. Returns false if that needs a device that is not here.
bool add_launch_code(Drivers& drivers, const store::PendingLaunchCode& pending);

// machine_code.cpp

/// Adds machine code to the supplement of the task's entry. Returns false if its device is not
/// here.
bool add_machine_code(Drivers& drivers, const store::Task& task);

/// What that task can do before it needs a context: see client::PrepareRequest.
void prepare_for_machine_code(Drivers& drivers, const base::Digest& key);

/// The code that the driver makes of the entry's binary with these options, once it has been loaded
/// and has shown the same kernels.
std::string make_machine_code(Drivers& drivers, const Drivers::Device& device,
                              const store::Entry& entry, const std::optional<std::string>& options);

}  // namespace clkiln::helper

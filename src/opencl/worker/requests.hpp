// What a worker does for each kind of request. Failures are base::Error. Each may change the
// working folder.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "opencl/build/compile_request.hpp"
#include "opencl/drivers/pocl/launch_code.hpp"
#include "opencl/worker/drivers.hpp"

namespace clkiln::worker {

// compile.cpp

/// Sends a recipe down the one path, in the place of the application that it came from.
service::Reply compile(Drivers& drivers, const opencl::CompileRequest& request);

// drivers/pocl/worker/capture.cpp

/// Builds the task's recipe again, which hits a copy from the driver's own cache, and stores the
/// binary with the application's launch code. Returns false if its device is not here.
bool capture(Drivers& drivers, const store::Task& task);

struct Export {
  cl_program program = nullptr;
  const opencl::Entry& entry;  ///< With all but the binary.
  std::optional<std::string> options;
  std::function<cl::Program()> build_again;
  pocl::LaunchCode launch_code;  ///< To go into the binary.
};

/// A binary that has been loaded again, from a driver whose export is slow and whose cache is
/// private.
std::string export_slowly(Drivers& drivers, const Drivers::Device& device, const Export& wanted);

// drivers/pocl/worker/launch_code.cpp

/// Compiles the launch code of these names that the recipe's entry lacks. Gives whether it added
/// any.
bool compile_launches(Drivers& drivers, const Drivers::Device& device, const store::Entry& entry,
                      const scan::Recipe& recipe, const std::set<std::string>& names);

/// Adds what is new in the folder to its entry's supplement, and has this host's work on the entry
/// uploaded. Returns false if that needs a device that is not here.
bool add_launch_code(Drivers& drivers, const pocl::PendingLaunchCode& pending);

// drivers/nvidia/worker/machine_code.cpp

/// Adds machine code to the supplement of the task's entry. Returns false if its device is not
/// here.
bool add_machine_code(Drivers& drivers, const store::Task& task);

/// The code that the driver makes of the entry's binary with these options, once it has been loaded
/// and has shown the same kernels.
std::string make_machine_code(Drivers& drivers, const Drivers::Device& device,
                              const store::Entry& entry, const std::optional<std::string>& options);

}  // namespace clkiln::worker

// Asking for a binary where that is slow. The driver would first compile every kernel in a generic
// form, which no launch uses while it has the bitcode. It skips those whose library it finds, so it
// is shown placeholders, and they are then taken out of what it gives.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/path.hpp"
#include "opencl/cl/program.hpp"

namespace clkiln::pocl {

/// For a program whose `folder` no other process uses, and that will not be launched. Nothing if
/// the binary has a layout that is not known. No placeholder is left in `folder`. Throws
/// base::Error.
std::optional<std::string> lean_binary_of(const cl::Dispatch& cl, cl_program program,
                                          cl_device_id device, const base::Path& folder,
                                          const std::vector<cl::KernelFacts>& kernels);

/// The same for the `folder` of an application's program, which is only read. The binary has no
/// launch code. It takes some milliseconds in a process that has compiled, and in any other as long
/// as a first compile. Nothing if the driver does not behave as PoCL 3.1 to 7.1 do. Throws
/// base::Error.
std::optional<std::string> lean_binary_from(const cl::Dispatch& cl, cl_context context,
                                            cl_device_id device, const base::Path& folder,
                                            const std::optional<std::string>& options,
                                            const std::vector<cl::KernelFacts>& kernels);

/// Has the driver compile these libraries, with no launch. For a worker's program, in a `folder`
/// that it removes afterwards. Leaves out a name that the driver makes nothing for. Throws
/// base::Error.
LaunchCode compile_launch_code(const cl::Dispatch& cl, cl_program program, cl_device_id device,
                               const base::Path& folder,
                               const std::vector<cl::KernelFacts>& kernels,
                               const std::set<std::string>& names);

}  // namespace clkiln::pocl

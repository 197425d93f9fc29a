// The shim is a small loader in front of the real one. It puts the layer over a loader that would
// not load it.
#pragma once

#include <cstddef>

#include "opencl/cl/dispatch.hpp"

namespace clkiln::shim {

/// The dispatch table, and the loader functions that are too new for it. No layer sees those.
struct Table : cl::Dispatch {
  // NOLINTNEXTLINE(readability-identifier-naming): the name is the specification's.
  cl_int(CL_API_CALL* clGetKernelSuggestedLocalWorkSize)(cl_command_queue, cl_kernel, cl_uint,
                                                         const std::size_t*, const std::size_t*,
                                                         std::size_t*);
};

/// The topmost layer's functions, or the loader's. All are null if there is no loader. The first
/// call loads the libraries.
const Table& top() noexcept;

}  // namespace clkiln::shim

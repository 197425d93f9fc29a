// What the layer keeps for the whole process. None of it is ever destroyed: other threads and exit
// handlers may call OpenCL to the very end.
#pragma once

#include "opencl/build/builder.hpp"
#include "opencl/cl/dispatch.hpp"
#include "opencl/layer/registry.hpp"

namespace clkiln::layer {

/// The next layer or the loader. Only the layer's initialization writes to it.
inline cl::Dispatch next{};

/// While it is set, this thread's builds go to the driver uncounted.
inline thread_local bool passing_through = false;

Registry& registry();

/// Reads the settings at the first call.
opencl::Builder& the_engine();

}  // namespace clkiln::layer

// What the layer keeps for the whole process. None of it is ever destroyed: other threads and exit
// handlers may call OpenCL to the very end.
#pragma once

#include "base/once.hpp"
#include "opencl/build/builder.hpp"
#include "opencl/cl/dispatch.hpp"
#include "opencl/layer/registry.hpp"

namespace clkiln::layer {

/// The next layer or the loader. Only the layer's initialization writes to it.
inline cl::Dispatch next{};

/// While it is set, this thread's builds go to the driver uncounted.
inline thread_local bool passing_through = false;

inline Registry& registry() {
  return base::made_once([] { return Registry(); });
}

/// Reads the settings at the first call.
inline opencl::Builder& the_builder() {
  return base::made_once([] { return opencl::Builder(next, settings::load_settings()); });
}

}  // namespace clkiln::layer

// Keeps two engines, one above the other, from both caching a build.
#pragma once

#include "opencl/cl/dispatch.hpp"

namespace clkiln::opencl {

/// The layer gives this function to clGetExtensionFunctionAddressForPlatform. While it is on, the
/// layer hands the calling thread's builds straight to the driver and counts nothing. It returns
/// whether it was on before.
inline constexpr const char* kPassThroughFunction = "clSetThreadPassThroughCLKILN";
using PassThroughFunction = cl_bool(CL_API_CALL*)(cl_bool on);

/// Turns pass-through on while it lives, if a clkiln layer lies below `cl`.
class PassThrough {
 public:
  PassThrough(const cl::Dispatch& cl, cl_device_id device);
  PassThrough(const PassThrough&) = delete;
  PassThrough& operator=(const PassThrough&) = delete;
  ~PassThrough();

 private:
  PassThroughFunction set_ = nullptr;
  cl_bool before_ = CL_FALSE;
};

}  // namespace clkiln::opencl

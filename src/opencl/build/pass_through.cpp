#include "opencl/build/pass_through.hpp"

#include <array>

namespace clkiln::opencl {

PassThrough::PassThrough(const cl::Dispatch& cl, cl_device_id device) {
  std::array<cl_platform_id, 1> platform{};
  if (cl.clGetExtensionFunctionAddressForPlatform == nullptr ||
      cl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, platform.data(), nullptr) !=
          CL_SUCCESS) {
    return;
  }
  set_ = reinterpret_cast<PassThroughFunction>(
      cl.clGetExtensionFunctionAddressForPlatform(platform[0], kPassThroughFunction));
  if (set_ != nullptr) before_ = set_(CL_TRUE);
}

PassThrough::~PassThrough() {
  if (set_ != nullptr) set_(before_);
}

}  // namespace clkiln::opencl

#include "opencl/layer/devices.hpp"

#include <algorithm>
#include <span>

#include "opencl/cl/driver.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/cl/query.hpp"
#include "opencl/layer/state.hpp"

namespace clkiln::layer {

std::vector<cl_device_id> devices_of(cl_program program) {
  return cl::list<cl_device_id>(next.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
}

std::vector<cl_device_id> devices_of(cl_context context) {
  return cl::list<cl_device_id>(next.clGetContextInfo, context, CL_CONTEXT_DEVICES);
}

cl_device_id own_device(cl_program program, const std::vector<cl_device_id>& devices,
                        cl_device_id device) {
  if (std::ranges::count(devices, device) > 0) return device;
  // The driver checks the handle first: a query of the device itself would follow a wild one.
  const cl::Answer accepted =
      cl::ask(next.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS);
  if (accepted.status != CL_SUCCESS) return nullptr;
  while (device != nullptr && std::ranges::count(devices, device) == 0) {
    device = cl::parent_device(next, device);
  }
  return device;
}

std::optional<std::vector<cl_device_id>> chosen_devices(cl_program program,
                                                        const std::vector<cl_device_id>& devices,
                                                        cl_uint count, const cl_device_id* list) {
  if ((count == 0) != (list == nullptr) || devices.empty()) return std::nullopt;
  if (count == 0) return devices;
  const std::span named(list, count);
  std::vector<cl_device_id> chosen;
  for (cl_device_id device : named) {
    cl_device_id own = own_device(program, devices, device);
    if (own == nullptr || std::ranges::count(named, device) > 1) return std::nullopt;
    if (std::ranges::count(chosen, own) == 0) chosen.push_back(own);
  }
  return chosen;
}

cl_build_status build_status(cl_program program, cl_device_id device) {
  cl_build_status status = CL_BUILD_NONE;
  next.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status,
                             nullptr);
  return status;
}

const cl::Quirks& quirks_of(cl_device_id device) {
  return cl::quirks_of(next, device);
}

const cl::Quirks& quirks_of(cl_context context) {
  const auto devices =
      cl::ask(next.clGetContextInfo, context, CL_CONTEXT_DEVICES).items<cl_device_id>();
  return devices.empty() ? cl::quirks_of("") : quirks_of(devices.front());
}

void watch_drivers() {
  // A build meets any failure again, and is bypassed.
  base::error_from<base::Error>([] {
    for (cl_platform_id platform : cl::all_platforms(next))
      cl::watch_variables(cl::quirks_of(next, platform));
  });
}

}  // namespace clkiln::layer

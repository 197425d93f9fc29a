// The devices that a call names.
#pragma once

#include <optional>
#include <vector>

#include "opencl/cl/dispatch.hpp"
#include "opencl/drivers/quirks.hpp"

namespace clkiln::layer {

std::vector<cl_device_id> devices_of(cl_program program);
std::vector<cl_device_id> devices_of(cl_context context);

/// Which of the program's own `devices` the driver takes `device` for; null if none. A driver may
/// list a sub-device under its parent.
cl_device_id own_device(cl_program program, const std::vector<cl_device_id>& devices,
                        cl_device_id device);

/// The program's own devices for the device list of a build: all of `devices` for an empty list.
/// Nothing if the list is not plainly valid.
std::optional<std::vector<cl_device_id>> chosen_devices(cl_program program,
                                                        const std::vector<cl_device_id>& devices,
                                                        cl_uint count, const cl_device_id* list);

/// As the driver has it; CL_BUILD_NONE if it will not say.
cl_build_status build_status(cl_program program, cl_device_id device);

const cl::Quirks& quirks_of(cl_device_id device);
/// The row of an unknown driver if the context will not name its devices.
const cl::Quirks& quirks_of(cl_context context);

/// Remembers the variables of every driver, so that a later change is a bypass.
void watch_drivers();

}  // namespace clkiln::layer

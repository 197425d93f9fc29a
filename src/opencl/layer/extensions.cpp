// Extension functions come by address, past the dispatch table. Those that make or take a program
// must still come through the layer.

#include <atomic>
#include <string_view>

#include "opencl/build/driver.hpp"
#include "opencl/layer/calls.hpp"
#include "opencl/layer/devices.hpp"
#include "opencl/layer/edge.hpp"
#include "opencl/layer/state.hpp"

namespace clkiln::layer {
namespace {

constexpr char kCreateWithIl[] = "clCreateProgramWithILKHR";
constexpr char kSetConstant[] = "clSetProgramSpecializationConstant";
constexpr char kReadHostPipe[] = "clEnqueueReadHostPipeINTEL";
constexpr char kWriteHostPipe[] = "clEnqueueWriteHostPipeINTEL";
constexpr char kReadVariable[] = "clEnqueueReadGlobalVariableINTEL";
constexpr char kWriteVariable[] = "clEnqueueWriteGlobalVariableINTEL";
constexpr char kFunctionPointer[] = "clGetDeviceFunctionPointerINTEL";
constexpr char kVariablePointer[] = "clGetDeviceGlobalVariablePointerINTEL";

/// Each platform has its own function of a name, and the layer has one for all of them.
template <class Function>
Function* drivers_function(cl_platform_id platform, const char* name) {
  void* address = next.clGetExtensionFunctionAddressForPlatform != nullptr
                      ? next.clGetExtensionFunctionAddressForPlatform(platform, name)
                      : next.clGetExtensionFunctionAddress(name);
  if (address == nullptr) throw cl::Error(name, CL_INVALID_OPERATION);
  return reinterpret_cast<Function*>(address);
}

cl_platform_id owning_platform(cl_device_id device) {
  return cl::value<cl_platform_id>(next.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
}

cl_platform_id owning_platform(cl_command_queue queue) {
  return owning_platform(
      cl::value<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE));
}

cl_platform_id owning_platform(cl_context context) {
  return owning_platform(devices_of(context).at(0));
}

cl_program create_with_il_khr(cl_context context, const void* il, std::size_t size,
                              cl_int* status) {
  auto* create =
      drivers_function<decltype(create_with_il)>(owning_platform(context), kCreateWithIl);
  return track_il(create(context, il, size, status), context, il, size);
}

/// A driver for OpenCL 2.1 may have this by name, and not in its dispatch table.
cl_int set_constant_by_name(cl_program program, cl_uint id, std::size_t size, const void* value) {
  auto* context = cl::value<cl_context>(next.clGetProgramInfo, program, CL_PROGRAM_CONTEXT);
  auto* set = drivers_function<decltype(set_constant)>(owning_platform(context), kSetConstant);
  return track_constant(set(program, id, size, value), program, id, size, value);
}

template <const char* Name, class Owner, class... Rest>
cl_int with_actual_program(Owner owner, cl_program handle, Rest... rest) {
  const auto program = registry().find(handle);
  auto* function =
      drivers_function<cl_int(Owner, cl_program, Rest...)>(owning_platform(owner), Name);
  return function(owner, program ? program->actual() : handle, rest...);
}

template <const char* Name>
constexpr auto kTransferHostPipe =
    with_actual_program<Name, cl_command_queue, const char*, cl_bool, void*, std::size_t, cl_uint,
                        const cl_event*, cl_event*>;

template <const char* Name>
constexpr auto kTransferVariable =
    with_actual_program<Name, cl_command_queue, const char*, cl_bool, std::size_t, std::size_t,
                        void*, cl_uint, const cl_event*, cl_event*>;

/// That of another copy of the layer below this one.
std::atomic<opencl::PassThroughFunction> pass_through_below = nullptr;

cl_bool set_pass_through(cl_bool on) {
  if (const auto below = pass_through_below.load()) below(on);
  const bool before = passing_through;
  passing_through = on != CL_FALSE;
  return before ? CL_TRUE : CL_FALSE;
}

template <auto Function>
void* address_of() {
  return reinterpret_cast<void*>(Guarded<Function>::call);
}

/// What the application gets for `name`, where the driver has given `address`.
void* substitute(const char* function_name, void* address) {
  if (function_name == nullptr) return address;
  const std::string_view name = function_name;
  if (name == opencl::kPassThroughFunction) {
    if (address != nullptr) {
      pass_through_below = reinterpret_cast<opencl::PassThroughFunction>(address);
    }
    return address_of<set_pass_through>();
  }
  if (address == nullptr) return nullptr;
  if (name == kCreateWithIl) return address_of<create_with_il_khr>();
  if (name == kSetConstant) return address_of<set_constant_by_name>();
  if (void* own = own_function(name)) return own;
  if (name == kReadHostPipe) return address_of<kTransferHostPipe<kReadHostPipe>>();
  if (name == kWriteHostPipe) return address_of<kTransferHostPipe<kWriteHostPipe>>();
  if (name == kReadVariable) return address_of<kTransferVariable<kReadVariable>>();
  if (name == kWriteVariable) return address_of<kTransferVariable<kWriteVariable>>();
  if (name == kFunctionPointer) {
    return address_of<
        with_actual_program<kFunctionPointer, cl_device_id, const char*, cl_ulong*>>();
  }
  if (name == kVariablePointer) {
    return address_of<
        with_actual_program<kVariablePointer, cl_device_id, const char*, std::size_t*, void**>>();
  }
  return address;
}

}  // namespace

void* get_extension(const char* name) {
  return substitute(name, next.clGetExtensionFunctionAddress(name));
}

void* get_platform_extension(cl_platform_id platform, const char* name) {
  return substitute(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
}

}  // namespace clkiln::layer

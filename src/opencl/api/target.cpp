#include "opencl/api/target.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "opencl/api/refusal.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/cl/query.hpp"

namespace clkiln::api {
namespace {

std::vector<cl_device_id> devices_of(const cl::Dispatch& cl, cl_context context) {
  const cl::Answer answer = cl::ask(cl.clGetContextInfo, context, CL_CONTEXT_DEVICES);
  if (answer.status != CL_SUCCESS)
    throw Refusal(answer.status, base::concat("the driver does not know the context (",
                                              cl::status_name(answer.status), ")"));
  return answer.items<cl_device_id>();
}

/// A context made of sub-devices may list their parent in their place.
bool is_among(const cl::Dispatch& cl, cl_device_id device, Devices members) {
  for (; device != nullptr; device = cl::parent_device(cl, device)) {
    if (std::ranges::count(members, device) > 0) return true;
  }
  return false;
}

}  // namespace

ResolvedTarget::ResolvedTarget(const cl::Dispatch& cl, const clkiln_target& target)
    : queue_(target.queue), context_(target.context) {
  if (queue_ != nullptr) {
    read_queue(cl, target);
    return;
  }
  require(context_ != nullptr, CL_INVALID_CONTEXT, "the target's context or queue is null");
  if (target.device_count == 0) {
    read_context(cl);
    return;
  }
  require(target.devices != nullptr, CL_INVALID_VALUE,
          "the target counts devices, but their array is null");
  listed_ = {target.devices, target.device_count};
}

void ResolvedTarget::read_queue(const cl::Dispatch& cl, const clkiln_target& target) {
  require(target.context == nullptr && target.device_count == 0, CL_INVALID_VALUE,
          "the target has a queue and also a context or devices; give one or the other");
  const auto ask = [&](cl_command_queue_info name, void* handle) {
    return cl.clGetCommandQueueInfo(queue_, name, sizeof(void*), handle, nullptr) == CL_SUCCESS;
  };
  require(ask(CL_QUEUE_CONTEXT, &context_) && ask(CL_QUEUE_DEVICE, few_.data()),
          CL_INVALID_COMMAND_QUEUE, "the driver does not know the queue");
  few_count_ = 1;
}

void ResolvedTarget::read_context(const cl::Dispatch& cl) {
  std::size_t size = 0;
  if (cl.clGetContextInfo(context_, CL_CONTEXT_DEVICES, sizeof few_, few_.data(), &size) ==
          CL_SUCCESS &&
      size <= sizeof few_) {
    few_count_ = size / sizeof(cl_device_id);
  } else {
    many_ = devices_of(cl, context_);
  }
  require(!devices().empty(), CL_INVALID_CONTEXT, "the context has no devices");
}

void ResolvedTarget::validate(const cl::Dispatch& cl) const {
  if (listed_.empty()) return;
  const std::vector<cl_device_id> members = devices_of(cl, context_);
  for (cl_device_id device : listed_) {
    require(device != nullptr, CL_INVALID_DEVICE, "one of the target's devices is null");
    if (!is_among(cl, device, members)) {
      throw Refusal(CL_INVALID_DEVICE,
                    base::concat("the device \"", device_name(cl, device),
                                 "\" is not in the target's context; give it a target of its own"));
    }
    if (std::ranges::count(listed_, device) > 1) {
      throw Refusal(CL_INVALID_DEVICE, base::concat("the device \"", device_name(cl, device),
                                                    "\" is in the target twice; list it once"));
    }
  }
}

cl::Context hold(const cl::Dispatch& cl, cl_context context) {
  require(
      cl.clRetainContext(context) == CL_SUCCESS, CL_INVALID_CONTEXT,
      "the driver no longer knows the context; keep a reference to it while you use its queues");
  return {cl, context};
}

Device hold(const cl::Dispatch& cl, cl_device_id device) {
  const bool can_hold = cl.clRetainDevice != nullptr && cl.clReleaseDevice != nullptr;
  return can_hold && cl::parent_device(cl, device) != nullptr ? Device::retain(cl, device)
                                                              : Device();
}

std::string device_name(const cl::Dispatch& cl, cl_device_id device) {
  return base::printable(cl::ask(cl.clGetDeviceInfo, device, CL_DEVICE_NAME).text());
}

}  // namespace clkiln::api

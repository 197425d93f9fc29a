// A loader layer that lets AMD's runtime be tested with no GPU. The runtime compiles for chips that
// are not there, and this layer lists those that OFFLINE_DEVICES names, such as "gfx1030,gfx1100",
// as the platform's devices. They have no queues or memory, so it stands in for those: no kernel
// runs.

#include <CL/cl_ext.h>
#include <CL/cl_layer.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace {

cl_icd_dispatch next;
cl_icd_dispatch own;

bool is_wanted(cl_device_id device) {
  const char* wanted = std::getenv("OFFLINE_DEVICES");
  std::array<char, 256> name{};
  next.clGetDeviceInfo(device, CL_DEVICE_NAME, name.size() - 1, name.data(), nullptr);
  return wanted != nullptr &&
         ("," + std::string(wanted) + ",").find("," + std::string(name.data()) + ",") !=
             std::string::npos;
}

/// Only a context can name them.
std::vector<cl_device_id> offline_devices(cl_platform_id platform) {
  const std::array<cl_context_properties, 5> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform),
      CL_CONTEXT_OFFLINE_DEVICES_AMD, 1, 0};
  cl_context context = next.clCreateContextFromType(properties.data(), CL_DEVICE_TYPE_GPU, nullptr,
                                                    nullptr, nullptr);
  if (context == nullptr) return {};
  cl_uint count = 0;
  next.clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES, sizeof count, &count, nullptr);
  std::vector<cl_device_id> devices(count);
  next.clGetContextInfo(context, CL_CONTEXT_DEVICES, count * sizeof(void*), devices.data(),
                        nullptr);
  std::erase_if(devices, [](cl_device_id device) { return !is_wanted(device); });
  return devices;
}

cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                   cl_device_id* devices, cl_uint* count) {
  // Never destroyed, since exit handlers may still ask.
  static const auto& all = *new std::vector(offline_devices(platform));
  if (all.empty() || (type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)) == 0) {
    return CL_DEVICE_NOT_FOUND;
  }
  if (devices != nullptr)
    std::copy_n(all.begin(), std::min<std::size_t>(capacity, all.size()), devices);
  if (count != nullptr) *count = all.size();
  return CL_SUCCESS;
}

void stand_in_for_launches() {
  const auto create = [](cl_context, cl_device_id, auto, cl_int* status) {
    if (status != nullptr) *status = CL_SUCCESS;
    return reinterpret_cast<cl_command_queue>(&own);
  };
  const auto succeed = [](auto...) -> cl_int { return CL_SUCCESS; };
  own.clCreateCommandQueue = create;
  own.clCreateCommandQueueWithProperties = create;
  own.clRetainCommandQueue = succeed;
  own.clReleaseCommandQueue = succeed;
  own.clEnqueueNDRangeKernel = succeed;
  own.clEnqueueReadBuffer = succeed;
  own.clEnqueueWriteBuffer = succeed;
  own.clFinish = succeed;
  own.clCreateBuffer = [](cl_context, cl_mem_flags, std::size_t, void*, cl_int* status) {
    if (status != nullptr) *status = CL_SUCCESS;
    return reinterpret_cast<cl_mem>(&own);
  };
  own.clReleaseMemObject = succeed;
  own.clSetKernelArg = succeed;
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] cl_int clGetLayerInfo(cl_layer_info param_name,
                                                     size_t param_value_size, void* param_value,
                                                     size_t* param_value_size_ret) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (param_value != nullptr) {
    if (param_value_size < sizeof version) return CL_INVALID_VALUE;
    std::memcpy(param_value, &version, sizeof version);
  }
  if (param_value_size_ret != nullptr) *param_value_size_ret = sizeof version;
  return CL_SUCCESS;
}

[[gnu::visibility("default")]] cl_int clInitLayer(cl_uint num_entries,
                                                  const cl_icd_dispatch* target_dispatch,
                                                  cl_uint* num_entries_ret,
                                                  const cl_icd_dispatch** layer_dispatch_ret) {
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof own / sizeof(void*));
  std::memcpy(&next, target_dispatch, *num_entries_ret * sizeof(void*));
  own = next;
  own.clGetDeviceIDs = get_devices;
  stand_in_for_launches();
  *layer_dispatch_ret = &own;
  return CL_SUCCESS;
}

}  // extern "C"

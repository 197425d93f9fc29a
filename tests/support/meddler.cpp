// A loader layer that meddles with the builds and compiles that reach the driver:
//
//   MEDDLER_OPTIONS               is added to their options
//   MEDDLER_BEFORE, MEDDLER_AFTER are shell commands that it runs around each

#include <CL/cl_layer.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

cl_icd_dispatch next;
cl_icd_dispatch own;

void run_command(const char* variable) {
  const char* command = std::getenv(variable);
  if (command != nullptr && std::system(command) != 0) std::abort();  // NOLINT(cert-env33-c)
}

cl_int meddle(const char* options, const auto& call) {
  const char* more = std::getenv("MEDDLER_OPTIONS");
  const std::string all =
      std::string(options != nullptr ? options : "") + " " + (more != nullptr ? more : "");
  run_command("MEDDLER_BEFORE");
  const cl_int status = call(more != nullptr ? all.c_str() : options);
  run_command("MEDDLER_AFTER");
  return status;
}

}  // namespace

extern "C" {

__attribute__((visibility("default"))) cl_int clGetLayerInfo(cl_layer_info param_name,
                                                             size_t /*param_value_size*/,
                                                             void* param_value,
                                                             size_t* /*param_value_size_ret*/) {
  if (param_name != CL_LAYER_API_VERSION || param_value == nullptr) return CL_INVALID_VALUE;
  *static_cast<cl_layer_api_version*>(param_value) = CL_LAYER_API_VERSION_100;
  return CL_SUCCESS;
}

__attribute__((visibility("default"))) cl_int clInitLayer(
    cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
    const cl_icd_dispatch** layer_dispatch_ret) {
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof own / sizeof(void*));
  std::memcpy(&next, target_dispatch, *num_entries_ret * sizeof(void*));
  own = next;
  own.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices,
                          const char* options, auto... rest) {
    return meddle(options, [&](const char* all) {
      return next.clBuildProgram(program, count, devices, all, rest...);
    });
  };
  own.clCompileProgram = [](cl_program program, cl_uint count, const cl_device_id* devices,
                            const char* options, auto... rest) {
    return meddle(options, [&](const char* all) {
      return next.clCompileProgram(program, count, devices, all, rest...);
    });
  };
  *layer_dispatch_ret = &own;
  return CL_SUCCESS;
}

}  // extern "C"

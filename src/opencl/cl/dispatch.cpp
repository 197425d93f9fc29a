#include "opencl/cl/dispatch.hpp"

#include "base/text.hpp"
#include "os/module.hpp"

namespace clkiln::cl {
namespace {

// The functions that clkiln itself calls, and whose first argument is an object.
#define CLKILN_EACH_METHOD(DO)                  \
  DO(clGetPlatformInfo);                        \
  DO(clGetDeviceIDs);                           \
  DO(clGetDeviceInfo);                          \
  DO(clRetainDevice);                           \
  DO(clReleaseDevice);                          \
  DO(clGetExtensionFunctionAddressForPlatform); \
  DO(clRetainContext);                          \
  DO(clReleaseContext);                         \
  DO(clGetContextInfo);                         \
  DO(clCreateCommandQueue);                     \
  DO(clRetainCommandQueue);                     \
  DO(clReleaseCommandQueue);                    \
  DO(clGetCommandQueueInfo);                    \
  DO(clCreateBuffer);                           \
  DO(clReleaseMemObject);                       \
  DO(clCreateProgramWithSource);                \
  DO(clCreateProgramWithIL);                    \
  DO(clCreateProgramWithBinary);                \
  DO(clRetainProgram);                          \
  DO(clReleaseProgram);                         \
  DO(clSetProgramSpecializationConstant);       \
  DO(clBuildProgram);                           \
  DO(clCompileProgram);                         \
  DO(clLinkProgram);                            \
  DO(clGetProgramInfo);                         \
  DO(clGetProgramBuildInfo);                    \
  DO(clCreateKernel);                           \
  DO(clCreateKernelsInProgram);                 \
  DO(clRetainKernel);                           \
  DO(clReleaseKernel);                          \
  DO(clSetKernelArg);                           \
  DO(clGetKernelInfo);                          \
  DO(clGetKernelArgInfo);                       \
  DO(clGetKernelWorkGroupInfo);                 \
  DO(clEnqueueNDRangeKernel);                   \
  DO(clEnqueueReadBuffer)

// An ICD's objects start with a pointer to its dispatch table.
template <auto Member, class Result, class Object, class... Rest>
Result CL_API_CALL through_object(Object* object, Rest... rest) {
  return ((*reinterpret_cast<const Dispatch* const*>(object))->*Member)(object, rest...);
}

}  // namespace

Dispatch bind_functions(const std::function<void*(const char*)>& find) {
  Dispatch table{};
#define CLKILN_BIND(name) table.name = reinterpret_cast<decltype(table.name)>(find(#name))
  CLKILN_BIND(clGetPlatformIDs);
  CLKILN_BIND(clCreateContext);
  CLKILN_EACH_METHOD(CLKILN_BIND);
#undef CLKILN_BIND
  return table;
}

Dispatch functions_of_objects() {
  Dispatch table{};
#define CLKILN_FORWARD(name) (table.name = &through_object<&Dispatch::name>)
  CLKILN_EACH_METHOD(CLKILN_FORWARD);
#undef CLKILN_FORWARD
  return table;
}
#undef CLKILN_EACH_METHOD

const Dispatch& open_loader(const std::string& name) {
  static const Dispatch table = bind_functions(
      [loader = os::Library(name)](const char* function) { return loader.symbol(function); });
  return table;
}

std::string status_name(cl_int status) {
  switch (status) {
#define CLKILN_NAME(code) \
  case code:              \
    return #code
    CLKILN_NAME(CL_SUCCESS);
    CLKILN_NAME(CL_DEVICE_NOT_FOUND);
    CLKILN_NAME(CL_DEVICE_NOT_AVAILABLE);
    CLKILN_NAME(CL_COMPILER_NOT_AVAILABLE);
    CLKILN_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CLKILN_NAME(CL_OUT_OF_RESOURCES);
    CLKILN_NAME(CL_OUT_OF_HOST_MEMORY);
    CLKILN_NAME(CL_PROFILING_INFO_NOT_AVAILABLE);
    CLKILN_NAME(CL_MEM_COPY_OVERLAP);
    CLKILN_NAME(CL_IMAGE_FORMAT_MISMATCH);
    CLKILN_NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED);
    CLKILN_NAME(CL_BUILD_PROGRAM_FAILURE);
    CLKILN_NAME(CL_MAP_FAILURE);
    CLKILN_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    CLKILN_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CLKILN_NAME(CL_COMPILE_PROGRAM_FAILURE);
    CLKILN_NAME(CL_LINKER_NOT_AVAILABLE);
    CLKILN_NAME(CL_LINK_PROGRAM_FAILURE);
    CLKILN_NAME(CL_DEVICE_PARTITION_FAILED);
    CLKILN_NAME(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    CLKILN_NAME(CL_INVALID_VALUE);
    CLKILN_NAME(CL_INVALID_DEVICE_TYPE);
    CLKILN_NAME(CL_INVALID_PLATFORM);
    CLKILN_NAME(CL_INVALID_DEVICE);
    CLKILN_NAME(CL_INVALID_CONTEXT);
    CLKILN_NAME(CL_INVALID_QUEUE_PROPERTIES);
    CLKILN_NAME(CL_INVALID_COMMAND_QUEUE);
    CLKILN_NAME(CL_INVALID_HOST_PTR);
    CLKILN_NAME(CL_INVALID_MEM_OBJECT);
    CLKILN_NAME(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    CLKILN_NAME(CL_INVALID_IMAGE_SIZE);
    CLKILN_NAME(CL_INVALID_SAMPLER);
    CLKILN_NAME(CL_INVALID_BINARY);
    CLKILN_NAME(CL_INVALID_BUILD_OPTIONS);
    CLKILN_NAME(CL_INVALID_PROGRAM);
    CLKILN_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    CLKILN_NAME(CL_INVALID_KERNEL_NAME);
    CLKILN_NAME(CL_INVALID_KERNEL_DEFINITION);
    CLKILN_NAME(CL_INVALID_KERNEL);
    CLKILN_NAME(CL_INVALID_ARG_INDEX);
    CLKILN_NAME(CL_INVALID_ARG_VALUE);
    CLKILN_NAME(CL_INVALID_ARG_SIZE);
    CLKILN_NAME(CL_INVALID_KERNEL_ARGS);
    CLKILN_NAME(CL_INVALID_WORK_DIMENSION);
    CLKILN_NAME(CL_INVALID_WORK_GROUP_SIZE);
    CLKILN_NAME(CL_INVALID_WORK_ITEM_SIZE);
    CLKILN_NAME(CL_INVALID_GLOBAL_OFFSET);
    CLKILN_NAME(CL_INVALID_EVENT_WAIT_LIST);
    CLKILN_NAME(CL_INVALID_EVENT);
    CLKILN_NAME(CL_INVALID_OPERATION);
    CLKILN_NAME(CL_INVALID_GL_OBJECT);
    CLKILN_NAME(CL_INVALID_BUFFER_SIZE);
    CLKILN_NAME(CL_INVALID_MIP_LEVEL);
    CLKILN_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    CLKILN_NAME(CL_INVALID_PROPERTY);
    CLKILN_NAME(CL_INVALID_IMAGE_DESCRIPTOR);
    CLKILN_NAME(CL_INVALID_COMPILER_OPTIONS);
    CLKILN_NAME(CL_INVALID_LINKER_OPTIONS);
    CLKILN_NAME(CL_INVALID_DEVICE_PARTITION_COUNT);
    CLKILN_NAME(CL_INVALID_PIPE_SIZE);
    CLKILN_NAME(CL_INVALID_DEVICE_QUEUE);
    CLKILN_NAME(CL_INVALID_SPEC_ID);
    CLKILN_NAME(CL_MAX_SIZE_RESTRICTION_EXCEEDED);
#undef CLKILN_NAME
    default:
      return std::to_string(status);
  }
}

Error::Error(std::string_view call, cl_int status)
    : base::Error(base::concat(call, " failed with ", status_name(status))), status_(status) {}

}  // namespace clkiln::cl

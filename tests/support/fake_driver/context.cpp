// The fake driver's contexts, queues and buffers. Every command is done when its call returns.

#include "support/fake_driver/objects.hpp"
#include "support/fake_driver/steering.hpp"

namespace fake {
namespace {

using ErrorCallback = void (*)(const char*, const void*, size_t, void*);

cl_context create_context(const cl_context_properties* properties, cl_uint count,
                          const cl_device_id* devices, ErrorCallback, void*, cl_int* error) {
  if (count == 0) return created<cl_context>(nullptr, error, CL_INVALID_VALUE);
  if (!pass_stage("CONTEXT", "")) return created<cl_context>(nullptr, error, CL_OUT_OF_RESOURCES);
  auto* context = new _cl_context{{}, {devices, devices + count}};
  if (properties != nullptr) {
    const cl_context_properties* end = properties;
    while (*end != 0) end += 2;
    context->properties.assign(properties, end + 1);
  }
  return created(context, error);
}

cl_context create_context_from_type(const cl_context_properties*, cl_device_type type,
                                    ErrorCallback, void*, cl_int* error) {
  std::vector<cl_device_id> devices(all_devices().size());
  cl_uint count = 0;
  const cl_int status = dispatch_table()->clGetDeviceIDs(the_platform(), type, devices.size(),
                                                         devices.data(), &count);
  if (status != CL_SUCCESS) return created<cl_context>(nullptr, error, status);
  return create_context(nullptr, count, devices.data(), nullptr, nullptr, error);
}

cl_int get_context_info(cl_context context, cl_context_info name, size_t size, void* value,
                        size_t* size_out) {
  const Reply reply{size, value, size_out};
  switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT:
      return reply.one<cl_uint>(context->references);
    case CL_CONTEXT_NUM_DEVICES:
      return reply.one<cl_uint>(context->devices.size());
    case CL_CONTEXT_DEVICES:
      return reply.list(context->devices);
    case CL_CONTEXT_PROPERTIES:
      return reply.list(context->properties);
    default:
      return CL_INVALID_VALUE;
  }
}

cl_int on_context_destroyed(cl_context context, void (*callback)(cl_context, void*), void* data) {
  const std::lock_guard lock(context->mutex);
  context->on_destroy.emplace_back(callback, data);
  return CL_SUCCESS;
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties,
                              cl_int* error) {
  return created(new _cl_command_queue{{}, {context}, device}, error);
}

cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, size_t size, void* value,
                      size_t* size_out) {
  const Reply reply{size, value, size_out};
  if (name == CL_QUEUE_CONTEXT) return reply.one<cl_context>(queue->context.get());
  if (name == CL_QUEUE_DEVICE) return reply.one<cl_device_id>(queue->device);
  return CL_INVALID_VALUE;
}

cl_mem create_buffer(cl_context, cl_mem_flags, size_t size, void* host, cl_int* error) {
  auto* buffer = new _cl_mem{{}, std::string(size, '\0')};
  if (host != nullptr) std::memcpy(buffer->bytes.data(), host, size);
  return created(buffer, error);
}

cl_int read_buffer(cl_command_queue, cl_mem buffer, cl_bool, size_t offset, size_t size, void* host,
                   cl_uint, const cl_event*, cl_event*) {
  if (offset + size > buffer->bytes.size()) return CL_INVALID_VALUE;
  buffer->bytes.copy(static_cast<char*>(host), size, offset);
  return CL_SUCCESS;
}

}  // namespace

void add_context_calls(cl_icd_dispatch& table) {
  table.clCreateContext = create_context;
  table.clCreateContextFromType = create_context_from_type;
  table.clRetainContext = retain;
  table.clReleaseContext = release;
  table.clGetContextInfo = get_context_info;
  table.clSetContextDestructorCallback = on_context_destroyed;
  table.clCreateCommandQueue = create_queue;
  table.clCreateCommandQueueWithProperties = [](auto context, auto device, auto, cl_int* error) {
    return create_queue(context, device, 0, error);
  };
  table.clRetainCommandQueue = retain;
  table.clReleaseCommandQueue = release;
  table.clGetCommandQueueInfo = get_queue_info;
  table.clFlush = table.clFinish = [](cl_command_queue) { return CL_SUCCESS; };
  table.clCreateBuffer = create_buffer;
  table.clRetainMemObject = retain;
  table.clReleaseMemObject = release;
  table.clEnqueueReadBuffer = read_buffer;
}

}  // namespace fake

// The fake driver's kernels. A launch writes one word to the buffer in the first argument.

#include "support/fake_driver/objects.hpp"
#include "support/fake_driver/steering.hpp"

namespace fake {
namespace {

cl_kernel new_kernel(cl_program program, const KernelDeclaration& declaration) {
  ++program->kernels;
  return new _cl_kernel{{}, {program}, declaration};
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* error) {
  const Build* build = program->any_executable();
  if (build == nullptr) return created<cl_kernel>(nullptr, error, CL_INVALID_PROGRAM_EXECUTABLE);
  if (name == nullptr) return created<cl_kernel>(nullptr, error, CL_INVALID_VALUE);
  for (const auto& declaration : kernels_of(build->code)) {
    if (declaration.name == name) return created(new_kernel(program, declaration), error);
  }
  return created<cl_kernel>(nullptr, error, CL_INVALID_KERNEL_NAME);
}

cl_int create_all_kernels(cl_program program, cl_uint capacity, cl_kernel* kernels,
                          cl_uint* count) {
  const Build* build = program->any_executable();
  if (build == nullptr) return CL_INVALID_PROGRAM_EXECUTABLE;
  const auto declarations = kernels_of(build->code);
  if (kernels != nullptr) {
    if (capacity < declarations.size()) return CL_INVALID_VALUE;
    for (const auto& declaration : declarations) *kernels++ = new_kernel(program, declaration);
  }
  if (count != nullptr) *count = declarations.size();
  return CL_SUCCESS;
}

cl_kernel clone_kernel(cl_kernel kernel, cl_int* error) {
  cl_kernel clone = new_kernel(kernel->program.get(), kernel->declaration);
  clone->output = kernel->output;
  return created(clone, error);
}

cl_int get_kernel_info(cl_kernel kernel, cl_kernel_info name, size_t size, void* value,
                       size_t* size_out) {
  const Reply reply{size, value, size_out};
  switch (name) {
    case CL_KERNEL_FUNCTION_NAME:
      return reply.text(kernel->declaration.name);
    case CL_KERNEL_NUM_ARGS:
      return reply.one<cl_uint>(kernel->declaration.arguments.size());
    case CL_KERNEL_REFERENCE_COUNT:
      return reply.one<cl_uint>(kernel->references);
    case CL_KERNEL_CONTEXT:
      return reply.one<cl_context>(kernel->program->context.get());
    case CL_KERNEL_PROGRAM:
      return reply.one<cl_program>(kernel->program.get());
    case CL_KERNEL_ATTRIBUTES:
      return reply.text(kernel->program->forgot("attributes") ? ""
                                                              : kernel->declaration.attributes);
    default:
      return CL_INVALID_VALUE;
  }
}

cl_int get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t size,
                         void* value, size_t* size_out) {
  const Reply reply{size, value, size_out};
  if (index >= kernel->declaration.arguments.size()) return CL_INVALID_ARG_INDEX;
  if (kernel->program->forgot("arguments")) return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
  switch (name) {
    case CL_KERNEL_ARG_NAME:
      return reply.text(kernel->declaration.arguments[index]);
    case CL_KERNEL_ARG_TYPE_NAME:
      return reply.text("uint*");
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return reply.one<cl_kernel_arg_address_qualifier>(CL_KERNEL_ARG_ADDRESS_GLOBAL);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
      return reply.one<cl_kernel_arg_access_qualifier>(CL_KERNEL_ARG_ACCESS_NONE);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
      return reply.one<cl_kernel_arg_type_qualifier>(CL_KERNEL_ARG_TYPE_NONE);
    default:
      return CL_INVALID_VALUE;
  }
}

cl_int get_work_group_info(cl_kernel kernel, cl_device_id, cl_kernel_work_group_info name,
                           size_t size, void* value, size_t* size_out) {
  const Reply reply{size, value, size_out};
  if (name != CL_KERNEL_WORK_GROUP_SIZE) return CL_INVALID_VALUE;
  const bool is_machine_code = kernel->program->any_executable()->code.assembled_with.has_value();
  return reply.one<size_t>(is_machine_code ? std::stoul(setting("MACHINE_CODE_LIMIT", "256"))
                                           : 256);
}

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  if (index >= kernel->declaration.arguments.size()) return CL_INVALID_ARG_INDEX;
  if (index != 0) return CL_SUCCESS;
  if (size != sizeof(void*) || value == nullptr) return CL_INVALID_ARG_SIZE;
  kernel->output = *static_cast<const cl_mem*>(value);
  return CL_SUCCESS;
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint, const size_t*, const size_t*,
              const size_t*, cl_uint, const cl_event*, cl_event*) {
  if (queue->context.get() != kernel->program->context.get()) return CL_INVALID_CONTEXT;
  const Build* build = kernel->program->build_for(queue->device);
  if (build == nullptr || build->status != CL_BUILD_SUCCESS) return CL_INVALID_PROGRAM_EXECUTABLE;
  const uint32_t result = result_of(build->code, build->options, kernel->declaration.name);
  if (kernel->output == nullptr || kernel->output->bytes.size() < sizeof result) {
    return CL_INVALID_KERNEL_ARGS;
  }
  std::memcpy(kernel->output->bytes.data(), &result, sizeof result);
  return CL_SUCCESS;
}

}  // namespace

void add_kernel_calls(cl_icd_dispatch& table) {
  table.clCreateKernel = create_kernel;
  table.clCreateKernelsInProgram = create_all_kernels;
  table.clCloneKernel = clone_kernel;
  table.clRetainKernel = retain;
  table.clReleaseKernel = release;
  table.clGetKernelInfo = get_kernel_info;
  table.clGetKernelArgInfo = get_argument_info;
  table.clGetKernelWorkGroupInfo = get_work_group_info;
  table.clSetKernelArg = set_argument;
  table.clEnqueueNDRangeKernel = launch;
}

}  // namespace fake

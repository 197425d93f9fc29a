// Kernels. Those of a hit are the hidden program's own, so only their queries need the layer.

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "opencl/build/recover.hpp"
#include "opencl/cl/program.hpp"
#include "opencl/layer/calls.hpp"
#include "opencl/layer/devices.hpp"
#include "opencl/layer/edge.hpp"
#include "opencl/layer/state.hpp"
#include "os/exit.hpp"

namespace clkiln::layer {
namespace {

const opencl::Entry& first_entry(const ProgramState& state) {
  return *state.devices.front().entry;
}

/// A driver may treat an object that it has compiled as a program without kernels, and one that it
/// has loaded as unbuilt.
bool is_object_without_kernels(const Program& program) {
  if (!program.is_loaded()) return false;
  const opencl::Entry& entry = first_entry(*program.state);
  if (entry.binary_type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) return false;
  // There the object has been built, so the driver has the right answer.
  if (quirks_of(program.state->devices.front().device).loads_objects_as_executables) return false;
  return entry.kernel_names.status == CL_SUCCESS;
}

/// One past the last if the kernel is not among them.
std::size_t place_among(const std::vector<cl::KernelFacts>& kernels, cl_kernel kernel) {
  const std::string name = cl::ask(next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME).text();
  const auto found = std::ranges::find(kernels, name, &cl::KernelFacts::name);
  return static_cast<std::size_t>(found - kernels.begin());
}

const cl::KernelFacts* facts_among(const std::vector<cl::KernelFacts>& kernels, cl_kernel kernel) {
  const std::size_t place = place_among(kernels, kernel);
  return place < kernels.size() ? &kernels[place] : nullptr;
}

const cl::KernelFacts* stored_facts(const Kernel& kernel, cl_kernel handle) {
  if (kernel.recovered && !kernel.recovered->empty()) return facts_among(*kernel.recovered, handle);
  if (!kernel.state || !kernel.state->is_loaded()) return nullptr;
  return facts_among(kernels_of(first_entry(*kernel.state)), handle);
}

/// A binary need not keep its kernels in the order of the source.
void restore_order(std::span<cl_kernel> kernels, const opencl::Entry& entry) {
  std::vector<std::pair<std::size_t, cl_kernel>> placed;
  for (cl_kernel kernel : kernels) placed.emplace_back(place_among(entry.kernels, kernel), kernel);
  std::ranges::sort(placed);
  std::ranges::transform(placed, kernels.begin(), [](const auto& item) { return item.second; });
}

cl_int reply_argument(const Kernel& kernel, cl_kernel handle, cl_uint index,
                      cl_kernel_arg_info name, const Reply& reply) {
  const cl::KernelFacts* facts = stored_facts(kernel, handle);
  if (facts != nullptr && index < facts->arguments.size() &&
      std::ranges::count(cl::kArgumentQueries, name) > 0) {
    return reply.answer(facts->arguments.at(index, name));
  }
  const cl_int status =
      next.clGetKernelArgInfo(handle, index, name, reply.size, reply.value, reply.size_out);
  // A driver that finds no info at all says so before it looks at what was asked.
  const bool had_info = facts != nullptr && facts->arguments.has_info();
  if (status != CL_KERNEL_ARG_INFO_NOT_AVAILABLE || !had_info) return status;
  const bool is_bad_value = index < facts->arguments.size() ||
                            quirks_of(kernel.state->devices.front().device).bad_index_is_bad_value;
  return is_bad_value ? CL_INVALID_VALUE : CL_INVALID_ARG_INDEX;
}

bool may_have_lost_arguments(const Kernel& kernel) {
  if (!kernel.state || kernel.state->devices.empty()) return false;
  const DeviceState& part = kernel.state->devices.front();
  return part.has_key && opencl::may_have_lost_arguments(*part.recipe, quirks_of(part.device));
}

std::shared_ptr<const std::vector<cl::KernelFacts>> recover_arguments(const Kernel& kernel) {
  const DeviceState& part = kernel.state->devices.front();
  const auto kernels = std::make_shared<std::vector<cl::KernelFacts>>();
  if (const auto program = registry().find(kernel.program))
    *kernels =
        opencl::recover_arguments(the_builder(), program->context, part.device, *part.recipe);
  registry().set_recovered(kernel.program, kernels);
  return kernels;
}

}  // namespace

cl_kernel create_kernel(cl_program handle, const char* name, cl_int* status) {
  const auto program = registry().find(handle);
  if (!program) return next.clCreateKernel(handle, name, status);
  if (name != nullptr && is_object_without_kernels(*program)) {
    return failure<cl_kernel>(CL_INVALID_KERNEL_NAME, status);
  }
  cl::Kernel kernel(next, next.clCreateKernel(program->actual(), name, status));
  if (kernel) registry().add(kernel.get(), handle, program->state);
  return kernel.release();
}

cl_int create_kernels(cl_program handle, cl_uint capacity, cl_kernel* kernels, cl_uint* count) {
  const auto program = registry().find(handle);
  if (!program) return next.clCreateKernelsInProgram(handle, capacity, kernels, count);
  cl_uint made = 0;
  if (!is_object_without_kernels(*program)) {
    const cl_int status = next.clCreateKernelsInProgram(program->actual(), capacity, kernels,
                                                        count != nullptr ? count : &made);
    if (status != CL_SUCCESS) return status;
    if (count != nullptr) made = *count;
  }
  if (count != nullptr) *count = made;
  if (kernels == nullptr) return CL_SUCCESS;

  const std::span created(kernels, std::min(made, capacity));
  if (program->is_loaded()) restore_order(created, first_entry(*program->state));
  for (cl_kernel kernel : created) registry().add(kernel, handle, program->state);
  return CL_SUCCESS;
}

cl_kernel clone_kernel(cl_kernel original, cl_int* status) {
  cl::Kernel clone(next, next.clCloneKernel(original, status));
  const auto kernel = registry().find(original);
  if (clone && kernel) registry().add(clone.get(), kernel->program, kernel->state);
  return clone.release();
}

cl_int retain_kernel(cl_kernel kernel) {
  const cl_int status = next.clRetainKernel(kernel);
  if (status == CL_SUCCESS) registry().retain(kernel);
  return status;
}

cl_int release_kernel(cl_kernel kernel) {
  if (os::other_threads_were_ended()) return next.clReleaseKernel(kernel);
  const auto last_holds = registry().release(kernel);
  return next.clReleaseKernel(kernel);
}

cl_int get_kernel_info(cl_kernel handle, cl_kernel_info name, std::size_t size, void* value,
                       std::size_t* size_out) {
  const bool may_differ = name == CL_KERNEL_PROGRAM || name == CL_KERNEL_ATTRIBUTES;
  if (const auto kernel = may_differ ? registry().find(handle) : std::nullopt) {
    const Reply reply{size, value, size_out};
    if (name == CL_KERNEL_PROGRAM) return reply.scalar(kernel->program);
    if (const auto* facts = stored_facts(*kernel, handle)) return reply.answer(facts->attributes);
  }
  return next.clGetKernelInfo(handle, name, size, value, size_out);
}

cl_int get_argument_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info name, std::size_t size,
                         void* value, std::size_t* size_out) {
  auto kernel = registry().find(handle);
  if (!kernel) return next.clGetKernelArgInfo(handle, index, name, size, value, size_out);
  const Reply reply{size, value, size_out};
  const cl_int status = reply_argument(*kernel, handle, index, name, reply);
  if (status != CL_KERNEL_ARG_INFO_NOT_AVAILABLE || kernel->recovered ||
      !may_have_lost_arguments(*kernel)) {
    return status;
  }
  kernel->recovered = recover_arguments(*kernel);
  return reply_argument(*kernel, handle, index, name, reply);
}

}  // namespace clkiln::layer

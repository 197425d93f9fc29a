// Queries of a program that was loaded from entries, answered as if it had been compiled.

#include <algorithm>
#include <span>
#include <vector>

#include "opencl/build/answers.hpp"
#include "opencl/cl/program.hpp"
#include "opencl/cl/query.hpp"
#include "opencl/cl/salt.hpp"
#include "opencl/drivers/pocl/launch_watch.hpp"
#include "opencl/layer/calls.hpp"
#include "opencl/layer/devices.hpp"
#include "opencl/layer/edge.hpp"
#include "opencl/layer/program_state.hpp"
#include "opencl/layer/registry.hpp"
#include "opencl/layer/state.hpp"

namespace clkiln::layer {
namespace {

/// The driver's program that lists the devices which a compile would have left.
cl_program holder_of_devices(const Program& program) {
  const bool follows_build = quirks_of(program.state->devices.front().device).builds_start_afresh;
  return follows_build ? program.actual() : program.handle;
}

/// For each place in the driver's list of binaries, the entry; null for a device that has none.
std::vector<const opencl::Entry*> entries_in_order(const Program& program) {
  const ProgramState& state = *program.state;
  std::vector<cl_device_id> built(state.devices.size());
  std::ranges::transform(state.devices, built.begin(), &DeviceState::device);
  std::vector<const opencl::Entry*> entries;
  for (cl_device_id device : cl::binary_order(next, holder_of_devices(program), built)) {
    const DeviceState* part = state.on_device(device);
    entries.push_back(part != nullptr ? part->entry.get() : nullptr);
  }
  return entries;
}

cl_int reply_binary_sizes(const Program& program, const Reply& reply) {
  std::vector<std::size_t> sizes;
  for (const opencl::Entry* entry : entries_in_order(program)) {
    sizes.push_back(entry != nullptr ? entry->binary.size() : 0);
  }
  return reply.bytes(sizes.data(), sizes.size() * sizeof(std::size_t));
}

/// These are the driver's own binaries, also where the hidden program holds machine code.
cl_int reply_binaries(const Program& program, const Reply& reply) {
  const auto entries = entries_in_order(program);
  const cl_int status = reply.reserve(entries.size() * sizeof(char*));
  if (status != CL_SUCCESS || reply.value == nullptr) return status;
  const std::span targets(static_cast<char* const*>(reply.value), entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i] == nullptr || targets[i] == nullptr) continue;
    std::ranges::copy(entries[i]->binary.unpack(), targets[i]);
  }
  return CL_SUCCESS;
}

/// Whether a program adds to its context's reference count; that is the driver's choice.
bool programs_count_in(cl_context context) {
  const auto count = [&] {
    return cl::value<cl_uint>(next.clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT);
  };
  const cl_uint before = count();
  const char* source = "\n";
  const cl::Program probe(next,
                          next.clCreateProgramWithSource(context, 1, &source, nullptr, nullptr));
  return count() > before;
}

}  // namespace

cl_int get_program_info(cl_program handle, cl_program_info name, std::size_t size, void* value,
                        std::size_t* size_out) {
  const auto forward = [&](cl_program to) {
    return next.clGetProgramInfo(to, name, size, value, size_out);
  };
  const auto program = registry().find(handle);
  if (!program) return forward(handle);
  const Reply reply{size, value, size_out};
  if (name == CL_PROGRAM_REFERENCE_COUNT && program->holder()) {
    return reply.scalar(reference_count(*program));
  }
  if (!program->is_loaded()) return forward(program->actual());

  const opencl::Entry& entry = *program->state->devices.front().entry;
  if (name == CL_PROGRAM_BINARY_SIZES || name == CL_PROGRAM_BINARIES)
    pocl::note_export(entry.key.digest);
  switch (name) {
    case CL_PROGRAM_NUM_DEVICES:
    case CL_PROGRAM_DEVICES:
      return forward(holder_of_devices(*program));
    case CL_PROGRAM_CONTEXT:
    case CL_PROGRAM_SOURCE:
    case CL_PROGRAM_IL:
    case CL_PROGRAM_REFERENCE_COUNT:
      return forward(handle);
    case CL_PROGRAM_BINARY_SIZES:
      return reply_binary_sizes(*program, reply);
    case CL_PROGRAM_BINARIES:
      return reply_binaries(*program, reply);
    case CL_PROGRAM_KERNEL_NAMES:
      return reply.answer(entry.kernel_names);
    case CL_PROGRAM_NUM_KERNELS:
      if (entry.kernel_names.status == CL_SUCCESS) return reply.scalar(entry.kernels.size());
      [[fallthrough]];
    default:
      return forward(program->actual());
  }
}

cl_int get_build_info(cl_program handle, cl_device_id device, cl_program_build_info name,
                      std::size_t size, void* value, std::size_t* size_out) {
  const auto forward = [&](cl_program to) {
    return next.clGetProgramBuildInfo(to, device, name, size, value, size_out);
  };
  const auto program = registry().find(handle);
  const Reply reply{size, value, size_out};
  if (!program || !program->is_loaded()) {
    // A link that failed is not in the registry, and had a salt too.
    cl_program actual = program ? program->actual() : handle;
    if (name != CL_PROGRAM_BUILD_OPTIONS && name != CL_PROGRAM_BUILD_LOG) return forward(actual);
    const cl::Answer salted = cl::ask(next.clGetProgramBuildInfo, actual, device, name);
    const cl::Answer plain = cl::without_salt(salted);
    return plain == salted ? forward(actual) : reply.answer(plain);
  }

  const ProgramState& state = *program->state;
  cl_program listing = holder_of_devices(*program);
  cl_device_id own = own_device(listing, devices_of(listing), device);
  const DeviceState* part = state.on_device(own);
  if (part == nullptr) {
    part = &state.devices.front();
    if (!quirks_of(part->device).one_build_per_program) return forward(listing);
    if (name == CL_PROGRAM_BUILD_LOG) return own != nullptr ? reply.text("") : CL_INVALID_DEVICE;
    const cl_int status =
        cl::ask(next.clGetProgramBuildInfo, handle, device, CL_PROGRAM_BUILD_STATUS).status;
    if (status != CL_SUCCESS) return status;
  }
  switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
      return reply.scalar<cl_build_status>(CL_BUILD_SUCCESS);
    case CL_PROGRAM_BUILD_OPTIONS:
      return reply.answer(opencl::options_for(*part->entry, *part->recipe));
    case CL_PROGRAM_BUILD_LOG:
      return reply.answer(opencl::log_for(*part->entry, *part->recipe));
    case CL_PROGRAM_BINARY_TYPE:
      return reply.scalar(part->entry->binary_type);
    default:
      return forward(program->actual());
  }
}

cl_int get_context_info(cl_context context, cl_context_info name, std::size_t size, void* value,
                        std::size_t* size_out) {
  const cl_int status = next.clGetContextInfo(context, name, size, value, size_out);
  if (status != CL_SUCCESS || name != CL_CONTEXT_REFERENCE_COUNT || value == nullptr) return status;
  const auto hidden = static_cast<cl_uint>(registry().hidden_programs_in(context));
  auto* count = static_cast<cl_uint*>(value);
  if (hidden > 0 && *count > hidden && programs_count_in(context)) *count -= hidden;
  return status;
}

}  // namespace clkiln::layer

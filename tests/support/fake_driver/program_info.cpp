// What the fake driver tells about a program.

#include "support/fake_driver/assembler.hpp"
#include "support/fake_driver/objects.hpp"
#include "support/fake_driver/steering.hpp"

namespace fake {
namespace {

cl_int reply_with_binaries(cl_program program, cl_program_info name, const Reply& reply) {
  std::vector<std::string> binaries;
  std::vector<size_t> sizes;
  for (const Build& build : program->builds) {
    if (!pass_stage("EXPORT", build.code.text)) return CL_OUT_OF_RESOURCES;
    const bool built = build.code.type != CL_PROGRAM_BINARY_TYPE_NONE;
    binaries.push_back(built ? export_code(build.code, build.device->name) : "");
    sizes.push_back(binaries.back().size());
  }
  if (name == CL_PROGRAM_BINARY_SIZES) return reply.list(sizes);

  const size_t size = binaries.size() * sizeof(char*);
  if (reply.size_out != nullptr) *reply.size_out = size;
  if (reply.value == nullptr) return CL_SUCCESS;
  if (reply.capacity < size) return CL_INVALID_VALUE;
  auto* const* targets = static_cast<char* const*>(reply.value);
  for (size_t i = 0; i < binaries.size(); ++i) {
    if (targets[i] != nullptr) binaries[i].copy(targets[i], sizes[i]);
  }
  return CL_SUCCESS;
}

cl_int reply_with_kernels(cl_program program, cl_program_info name, const Reply& reply) {
  const Build* build = program->any_executable();
  if (build == nullptr) return CL_INVALID_PROGRAM_EXECUTABLE;
  const auto kernels = kernels_of(build->code);
  if (name == CL_PROGRAM_NUM_KERNELS) return reply.one<size_t>(kernels.size());
  if (kernels.empty() && !pass_stage("NO_KERNEL_NAMES", "")) return CL_INVALID_VALUE;
  std::string names;
  for (const auto& kernel : kernels) names += (names.empty() ? "" : ";") + kernel.name;
  return reply.text(names);
}

cl_int get_program_info(cl_program program, cl_program_info name, size_t size, void* value,
                        size_t* size_out) {
  const Reply reply{size, value, size_out};
  switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
      return reply.one<cl_uint>(program->references);
    case CL_PROGRAM_CONTEXT:
      return reply.one<cl_context>(program->context.get());
    case CL_PROGRAM_NUM_DEVICES:
      return reply.one<cl_uint>(program->builds.size());
    case CL_PROGRAM_DEVICES: {
      std::vector<cl_device_id> devices;
      for (const Build& build : program->builds) devices.push_back(build.device);
      return reply.list(devices);
    }
    case CL_PROGRAM_SOURCE:
      return reply.text(program->origin == Origin::kSource ? program->source : "");
    case CL_PROGRAM_IL:
      return reply.bytes(program->source.data(),
                         program->origin == Origin::kIl ? program->source.size() : 0);
    case CL_PROGRAM_BINARY_SIZES:
    case CL_PROGRAM_BINARIES:
      return reply_with_binaries(program, name, reply);
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES:
      return reply_with_kernels(program, name, reply);
    default:
      return CL_INVALID_VALUE;
  }
}

cl_int get_build_info(cl_program program, cl_device_id device, cl_program_build_info name,
                      size_t size, void* value, size_t* size_out) {
  const Reply reply{size, value, size_out};
  const Build* build = program->build_for(device);
  if (build == nullptr) return CL_INVALID_DEVICE;
  switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
      return reply.one<cl_build_status>(build->status);
    case CL_PROGRAM_BUILD_OPTIONS:
      return reply.text(build->options);
    case CL_PROGRAM_BUILD_LOG:
      return reply.text(program->forgot("log") ? "" : build->code.log);
    case CL_PROGRAM_BINARY_TYPE:
      return reply.one<cl_program_binary_type>(build->code.type);
    default:
      return CL_INVALID_VALUE;
  }
}

}  // namespace

void add_program_info_calls(cl_icd_dispatch& table) {
  table.clGetProgramInfo = get_program_info;
  table.clGetProgramBuildInfo = get_build_info;
}

}  // namespace fake

// The fake driver's programs.

#include <algorithm>
#include <memory>

#include "support/fake_driver/assembler.hpp"
#include "support/fake_driver/objects.hpp"
#include "support/fake_driver/steering.hpp"

fake::Build* _cl_program::build_for(cl_device_id device) {
  const auto it = std::ranges::find(builds, device, &fake::Build::device);
  return it != builds.end() ? &*it : nullptr;
}

const fake::Build* _cl_program::any_executable() const {
  const auto it = std::ranges::find_if(builds, [](const fake::Build& build) {
    return build.status == CL_BUILD_SUCCESS && build.code.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  });
  return it != builds.end() ? &*it : nullptr;
}

bool _cl_program::forgot(std::string_view what) const {
  return origin == fake::Origin::kBinary && !fake::setting_lists("BINARY_KEEPS", what);
}

namespace fake {
namespace {

using BuildCallback = void (*)(cl_program, void*);

cl_program new_program(cl_context context, Origin origin, std::string source, cl_uint count = 0,
                       const cl_device_id* devices = nullptr) {
  auto* program = new _cl_program{{}, {context}, origin, std::move(source)};
  for (cl_device_id device :
       count != 0 ? std::vector(devices, devices + count) : context->devices) {
    program->builds.push_back({device});
  }
  return program;
}

cl_program create_with_source(cl_context context, cl_uint count, const char** strings,
                              const size_t* lengths, cl_int* error) {
  if (count == 0 || strings == nullptr || std::count(strings, strings + count, nullptr) != 0) {
    return created<cl_program>(nullptr, error, CL_INVALID_VALUE);
  }
  std::string source;
  for (cl_uint i = 0; i < count; ++i) {
    const bool sized = lengths != nullptr && lengths[i] != 0;
    source.append(strings[i], sized ? lengths[i] : std::strlen(strings[i]));
  }
  return created(new_program(context, Origin::kSource, source), error);
}

cl_program create_with_il(cl_context context, const void* il, size_t size, cl_int* error) {
  if (il == nullptr || size == 0) return created<cl_program>(nullptr, error, CL_INVALID_VALUE);
  return created(new_program(context, Origin::kIl, {static_cast<const char*>(il), size}), error);
}

cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                              cl_int* error) {
  if (count == 0) return created<cl_program>(nullptr, error, CL_INVALID_VALUE);
  std::unique_ptr<_cl_program> program(new_program(context, Origin::kBinary, {}, count, devices));
  bool all_loaded = true;
  for (cl_uint i = 0; i < count; ++i) {
    auto code =
        import_code({reinterpret_cast<const char*>(binaries[i]), sizes[i]}, devices[i]->name);
    if (statuses != nullptr) statuses[i] = code ? CL_SUCCESS : CL_INVALID_BINARY;
    if (code) program->builds[i].code = *code;
    all_loaded = all_loaded && code.has_value();
  }
  if (!all_loaded) return created<cl_program>(nullptr, error, CL_INVALID_BINARY);
  return created(program.release(), error);
}

// The part that build, compile and link share: `make` gives the code for one device.
template <class Make>
cl_int make_code(cl_program program, cl_uint count, const cl_device_id* devices,
                 const char* options, BuildCallback notify, void* data, cl_int failure, Make make) {
  if ((count == 0) != (devices == nullptr) || (notify == nullptr && data != nullptr)) {
    return CL_INVALID_VALUE;
  }
  if (!std::all_of(devices, devices + count, [&](auto d) { return program->build_for(d); })) {
    return CL_INVALID_DEVICE;
  }
  if (program->kernels != 0) return CL_INVALID_OPERATION;
  cl_int status = CL_SUCCESS;
  for (Build& build : program->builds) {
    if (count != 0 && std::count(devices, devices + count, build.device) == 0) continue;
    build.options = options != nullptr ? options : "";
    build.code = make(build);
    const bool failed = build.code.type == CL_PROGRAM_BINARY_TYPE_NONE ||
                        !assemble(build.code, build.options, build.device->name);
    build.status = failed ? CL_BUILD_ERROR : CL_BUILD_SUCCESS;
    if (failed) status = failure;
  }
  if (notify != nullptr) notify(program, data);
  return status;
}

Code compile_for(cl_program program, const Build& build, const Headers& headers,
                 cl_program_binary_type type) {
  if (setting_lists("FAILING_DEVICES", build.device->name)) return {.log = "error: bad device\n"};
  std::string options = build.options;
  for (const auto& [id, value] : program->constants) {
    options += " -constant" + std::to_string(id) + '=' + value;
  }
  return compile(program->source, options, headers, build.device->name, type);
}

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices,
                     const char* options, BuildCallback notify, void* data) {
  if (program->origin == Origin::kLink) return CL_INVALID_OPERATION;
  return make_code(program, count, devices, options, notify, data, CL_BUILD_PROGRAM_FAILURE,
                   [&](const Build& build) {
                     if (program->origin != Origin::kBinary) {
                       return compile_for(program, build, {}, CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
                     }
                     return pass_stage("BUILD_BINARY", build.code.text) ? build.code : Code{};
                   });
}

cl_int compile_program(cl_program program, cl_uint count, const cl_device_id* devices,
                       const char* options, cl_uint header_count, const cl_program* header_programs,
                       const char** header_names, BuildCallback notify, void* data) {
  if (program->source.empty()) return CL_INVALID_OPERATION;
  Headers headers;
  for (cl_uint i = 0; i < header_count; ++i) {
    headers.emplace(header_names[i], header_programs[i]->source);
  }
  return make_code(program, count, devices, options, notify, data, CL_COMPILE_PROGRAM_FAILURE,
                   [&](const Build& build) {
                     return compile_for(program, build, headers,
                                        CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
                   });
}

cl_program link_program(cl_context context, cl_uint count, const cl_device_id* devices,
                        const char* options, cl_uint input_count, const cl_program* inputs,
                        BuildCallback notify, void* data, cl_int* error) {
  if (input_count == 0) return created<cl_program>(nullptr, error, CL_INVALID_VALUE);
  cl_program program = new_program(context, Origin::kLink, {}, count, devices);
  const auto link_for = [&](const Build& build) {
    std::vector<Code> objects;
    for (cl_uint i = 0; i < input_count; ++i) {
      const Build* input = inputs[i]->build_for(build.device);
      if (input == nullptr || input->code.type == CL_PROGRAM_BINARY_TYPE_NONE) {
        return Code{.log = "error: an input is not compiled\n"};
      }
      objects.push_back(input->code);
    }
    return link(objects, build.options);
  };
  return created(
      program, error,
      make_code(program, count, devices, options, notify, data, CL_LINK_PROGRAM_FAILURE, link_for));
}

cl_int set_constant(cl_program program, cl_uint id, size_t size, const void* value) {
  if (program->origin != Origin::kIl) return CL_INVALID_PROGRAM;
  program->constants[id].assign(static_cast<const char*>(value), size);
  return CL_SUCCESS;
}

cl_int on_program_released(cl_program program, BuildCallback notify, void* data) {
  program->on_release = {notify, data};
  return CL_SUCCESS;
}

}  // namespace

void add_program_calls(cl_icd_dispatch& table) {
  table.clSetProgramReleaseCallback = on_program_released;
  table.clCreateProgramWithSource = create_with_source;
  table.clCreateProgramWithIL = create_with_il;
  table.clCreateProgramWithBinary = create_with_binary;
  table.clRetainProgram = retain;
  table.clReleaseProgram = release;
  table.clBuildProgram = build_program;
  table.clCompileProgram = compile_program;
  table.clLinkProgram = link_program;
  table.clSetProgramSpecializationConstant = set_constant;
}

}  // namespace fake

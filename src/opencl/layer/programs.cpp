// The life of a program, apart from its builds.

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "opencl/layer/calls.hpp"
#include "opencl/layer/state.hpp"
#include "os/exit.hpp"

namespace clkiln::layer {

cl_program create_with_source(cl_context context, cl_uint count, const char** strings,
                              const std::size_t* lengths, cl_int* status) {
  cl::Program program(next,
                      next.clCreateProgramWithSource(context, count, strings, lengths, status));
  if (!program) return nullptr;
  std::vector<std::string_view> parts;
  std::size_t size = 0;
  for (cl_uint i = 0; i < count; ++i) {
    if (strings[i] == nullptr) return program.release();
    const bool counted = lengths != nullptr && lengths[i] != 0;
    parts.push_back(counted ? std::string_view(strings[i], lengths[i]) : strings[i]);
    size += parts.back().size();
  }
  auto text = std::make_shared<std::string>();
  text->reserve(size);
  for (const std::string_view part : parts) text->append(part);
  registry().add({.handle = program.get(), .context = context, .text = std::move(text)});
  return program.release();
}

cl_program track_il(cl_program program, cl_context context, const void* il, std::size_t size) {
  if (program == nullptr) return nullptr;
  cl::Program owned(next, program);
  auto text = std::make_shared<std::string>(static_cast<const char*>(il), size);
  registry().add({.handle = program, .context = context, .text = std::move(text), .is_il = true});
  return owned.release();
}

cl_program create_with_il(cl_context context, const void* il, std::size_t size, cl_int* status) {
  return track_il(next.clCreateProgramWithIL(context, il, size, status), context, il, size);
}

cl_int set_constant(cl_program program, cl_uint id, std::size_t size, const void* value) {
  return track_constant(next.clSetProgramSpecializationConstant(program, id, size, value), program,
                        id, size, value);
}

cl_int track_constant(cl_int status, cl_program program, cl_uint id, std::size_t size,
                      const void* value) {
  if (status == CL_SUCCESS && value != nullptr) {
    registry().set_constant(program, id, std::string(static_cast<const char*>(value), size));
  }
  return status;
}

cl_int retain_program(cl_program program) {
  const cl_int status = next.clRetainProgram(program);
  if (status == CL_SUCCESS) registry().retain(program);
  return status;
}

cl_int release_program(cl_program program) {
  if (os::other_threads_were_ended()) return next.clReleaseProgram(program);
  const auto last_hold = registry().release(program);
  return next.clReleaseProgram(program);
}

}  // namespace clkiln::layer

#include "engine/compile.hpp"

#include <utility>

#include "base/spare.hpp"

namespace clkiln::engine {
namespace {

/// Giving a binary's pages back to the system, and getting new ones, is a sixth of clkiln's own
/// time in a hit.
base::Spare<std::string> spare_room;
constexpr std::size_t kLargestSpareRoom = 1 << 20;

/// A NUL must follow `text`: to the driver, a size of 0 means "up to the NUL".
cl::Built create_from_source(const cl::Dispatch& cl, cl_context context, std::string_view text) {
  cl::Built built;
  const char* pointer = text.data();
  const std::size_t size = text.size();
  built.program =
      cl::Program(cl, cl.clCreateProgramWithSource(context, 1, &pointer, &size, &built.status));
  return built;
}

cl::Built create_from_il(const cl::Dispatch& cl, cl_context context, const key::Recipe& recipe) {
  if (cl.clCreateProgramWithIL == nullptr ||
      (!recipe.constants.empty() && cl.clSetProgramSpecializationConstant == nullptr)) {
    return {CL_INVALID_OPERATION};
  }
  cl::Built built;
  built.program = cl::Program(
      cl, cl.clCreateProgramWithIL(context, recipe.text.data(), recipe.text.size(), &built.status));
  for (const auto& [id, value] : recipe.constants) {
    if (built.status != CL_SUCCESS) break;
    built.status =
        cl.clSetProgramSpecializationConstant(built.program.get(), id, value.size(), value.data());
  }
  return built;
}

cl_int compile_object(const cl::Dispatch& cl, cl_context context, cl_program program,
                      std::span<const cl_device_id> devices, const key::Recipe& recipe) {
  std::vector<cl::Program> owners;
  std::vector<cl_program> headers;
  std::vector<const char*> names;
  for (const key::EmbeddedHeader& header : recipe.headers) {
    cl::Built created = create_from_source(cl, context, header.text);
    if (created.status != CL_SUCCESS) return created.status;
    headers.push_back(owners.emplace_back(std::move(created.program)).get());
    names.push_back(header.name.c_str());
  }
  return cl.clCompileProgram(program, devices.size(), devices.data(),
                             cl::options_pointer(recipe.options), headers.size(),
                             headers.empty() ? nullptr : headers.data(),
                             names.empty() ? nullptr : names.data(), nullptr, nullptr);
}

}  // namespace

cl::Built compile(const cl::Dispatch& cl, cl_context context, std::span<const cl_device_id> devices,
                  const key::Recipe& recipe, std::span<const cl_program> inputs) {
  cl::Built built;
  if (recipe.kind == key::Kind::kLink) {
    built.program =
        cl::Program(cl, cl.clLinkProgram(context, devices.size(), devices.data(),
                                         cl::options_pointer(recipe.options), inputs.size(),
                                         inputs.data(), nullptr, nullptr, &built.status));
    return built;
  }
  built = recipe.is_il ? create_from_il(cl, context, recipe)
                       : create_from_source(cl, context, recipe.text);
  if (built.status != CL_SUCCESS) return built;
  built.status = compile_into(cl, context, built.program.get(), devices, recipe);
  return built;
}

cl_int compile_into(const cl::Dispatch& cl, cl_context context, cl_program program,
                    std::span<const cl_device_id> devices, const key::Recipe& recipe) {
  return recipe.kind == key::Kind::kBuild ? cl::build(cl, program, devices, recipe.options)
                                          : compile_object(cl, context, program, devices, recipe);
}

cl::Built load(const cl::Dispatch& cl, cl_context context, std::span<const cl_device_id> devices,
               std::span<const store::EntryPtr> entries, const key::Recipe& recipe, Code code) {
  auto room = spare_room.take();
  if (!room) room = std::make_unique<std::string>();
  std::vector<std::string> binaries;
  try {
    for (const store::EntryPtr& entry : entries) {
      const base::Packed& packed = code == Code::kBinary ? entry->binary : entry->machine_code;
      binaries.push_back(packed.unpack(std::exchange(*room, {})));
    }
  } catch (const base::FormatError&) {
    return {CL_INVALID_BINARY};
  }
  cl::Built built = cl::create_from_binaries(cl, context, devices, binaries);
  if (built.status == CL_SUCCESS && key::makes_executable(recipe)) {
    // With the options again: some act only when the last code is generated.
    built.status = cl::build(cl, built.program.get(), devices, recipe.options);
  }
  if (binaries.back().capacity() <= kLargestSpareRoom) *room = std::move(binaries.back());
  spare_room.keep(std::move(room));
  return built;
}

}  // namespace clkiln::engine

#include "layer/settle.hpp"

#include <algorithm>
#include <exception>
#include <string>
#include <utility>

#include "cl/program.hpp"
#include "engine/capture.hpp"
#include "layer/devices.hpp"
#include "layer/state.hpp"

namespace clkiln::layer {
namespace {

bool has_entry(const Part& part) {
  return part.entry != nullptr;
}

/// What earlier builds have left for the devices that this one does not name.
std::vector<Part> other_parts(const Program& program, const std::vector<cl_device_id>& devices) {
  std::vector<Part> parts;
  for (cl_device_id device : devices_of(program.handle)) {
    if (std::ranges::count(devices, device) > 0) continue;
    if (quirks_of(device).one_build_per_program) break;
    if (const Part* part = program.build ? program.build->part_for(device) : nullptr) {
      parts.push_back(*part);
    } else if (build_status(program.handle, device) == CL_BUILD_SUCCESS) {
      parts.push_back({device});
    }
  }
  return parts;
}

/// An entry for what the driver has compiled into the application's own program.
store::EntryPtr entry_from(cl_program program, cl_device_id device) {
  const auto type = cl::value<cl_program_binary_type>(next.clGetProgramBuildInfo, program, device,
                                                      CL_PROGRAM_BINARY_TYPE);
  const bool executable = type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  const key::Recipe recipe{.kind = executable ? key::Kind::kBuild : key::Kind::kCompile};
  const auto identity = the_engine().identities().of(device);
  store::Entry entry = engine::describe(next, program, device, *identity, recipe, {}, {});
  entry.binary = base::Packed(cl::binary_of(next, program, device));
  return std::make_shared<const store::Entry>(std::move(entry));
}

cl_int build_part(cl_program program, const Part& part) {
  if (part.entry->binary_type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE) return CL_SUCCESS;
  return cl::build(next, program, {&part.device, 1},
                   part.recipe ? part.recipe->options : part.entry->options.text());
}

/// One program that holds all of `parts`, which come from several builds: a kernel must run on
/// each of their devices. Gives an entry to those that have none.
cl::Program compose(const Program& program, std::vector<Part>& parts) {
  std::vector<cl_device_id> devices;
  std::vector<std::string> binaries;
  for (Part& part : parts) {
    if (!part.entry) part.entry = entry_from(program.handle, part.device);
    devices.push_back(part.device);
    binaries.push_back(part.entry->binary.unpack());
  }
  cl::Built whole = cl::create_from_binaries(next, program.context, devices, binaries);
  cl::check("clCreateProgramWithBinary", whole.status);
  for (const Part& part : parts) cl::check("clBuildProgram", build_part(whole.program.get(), part));
  return std::move(whole.program);
}

}  // namespace

std::vector<Part> parts_of(const engine::Result& result, const std::vector<cl_device_id>& devices) {
  std::vector<Part> parts;
  if (result.built.status != CL_SUCCESS) return parts;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    parts.push_back({devices[i], result.recipe, result.resolved,
                     result.entries.empty() ? nullptr : result.entries[i]});
  }
  return parts;
}

std::shared_ptr<const Build> settle(const Program& program,
                                    const std::vector<cl_device_id>& devices,
                                    engine::Result result) {
  auto build = std::make_shared<Build>();
  build->parts = parts_of(result, devices);
  const std::vector<Part> others = other_parts(program, devices);
  build->parts.insert(build->parts.end(), others.begin(), others.end());
  if (std::ranges::none_of(build->parts, has_entry)) return build;

  try {
    std::vector<Part> parts = build->parts;
    build->hidden = others.empty() ? std::move(result.built.program) : compose(program, parts);
    build->parts = std::move(parts);
  } catch (const std::exception&) {
    // The driver will not take these binaries together, so it gets the builds that it was spared.
    for (const Part& part : build->parts) {
      if (part.entry) build_part(program.handle, part);
    }
    return nullptr;
  }
  build->visible = cl::Program::retain(next, program.handle);
  return build;
}

}  // namespace clkiln::layer

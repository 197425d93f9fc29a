#include "layer/settle.hpp"

#include <algorithm>
#include <exception>
#include <string>
#include <utility>

#include "cl/program.hpp"
#include "engine/capture.hpp"
#include "engine/compile.hpp"
#include "layer/devices.hpp"
#include "layer/state.hpp"

namespace clkiln::layer {
namespace {

bool has_entry(const Part& part) {
  return part.entry != nullptr;
}

void replay(const Program& program, const Part& part) {
  if (!part.is_hit) return;
  engine::compile_into(next, program.context, program.handle, {&part.device, 1}, *part.recipe);
}

/// What earlier builds have left for the devices that this one does not name.
std::vector<Part> other_parts(const Program& program, const std::vector<cl_device_id>& devices) {
  if (!program.build) return {};
  std::vector<Part> parts = program.build->parts;
  std::erase_if(parts, [&](const Part& part) {
    return std::ranges::count(devices, part.device) > 0 ||
           quirks_of(part.device).one_build_per_program;
  });
  return parts;
}

/// An entry for what the driver has compiled into the application's own program.
store::EntryPtr entry_from(cl_program program, const Part& part) {
  const auto identity = the_engine().identities().of(part.device);
  store::Entry entry =
      engine::describe(next, program, part.device, *identity, *part.recipe, {}, {});
  entry.binary = base::Packed(cl::binary_of(next, program, part.device));
  return std::make_shared<const store::Entry>(std::move(entry));
}

/// One program that holds all of `parts`, which come from several builds: a kernel must run on
/// each of their devices. Gives an entry to those that have none.
cl::Program compose(const Program& program, std::vector<Part>& parts) {
  std::vector<cl_device_id> devices;
  std::vector<std::string> binaries;
  for (Part& part : parts) {
    if (!part.entry) part.entry = entry_from(program.handle, part);
    devices.push_back(part.device);
    binaries.push_back(part.entry->binary.unpack());
  }
  cl::Built whole = cl::create_from_binaries(next, program.context, devices, binaries);
  cl::check("clCreateProgramWithBinary", whole.status);
  for (const Part& part : parts) {
    if (!key::makes_executable(*part.recipe)) continue;
    cl::check("clBuildProgram",
              cl::build(next, whole.program.get(), {&part.device, 1}, part.recipe->options));
  }
  return std::move(whole.program);
}

}  // namespace

std::vector<Part> parts_of(const engine::Result& result, const std::vector<cl_device_id>& devices) {
  std::vector<Part> parts;
  if (result.built.status != CL_SUCCESS) return parts;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const bool is_hit = !result.entries.empty();
    parts.push_back(
        {devices[i], result.recipe, result.resolved, is_hit, is_hit ? result.entries[i] : nullptr});
  }
  return parts;
}

bool depends_on_history(const Program& program, const std::vector<cl_device_id>& devices,
                        key::Kind kind) {
  return std::ranges::any_of(devices_of(program.handle), [&](cl_device_id device) {
    const Part* part = program.build ? program.build->part_for(device) : nullptr;
    const cl_build_status status = part ? CL_BUILD_SUCCESS : build_status(program.handle, device);
    if (status == CL_BUILD_NONE) return false;
    const cl::Quirks& quirks = quirks_of(device);
    if (quirks.one_build_per_program) return false;
    if (status != CL_BUILD_SUCCESS) return quirks.failure_sticks;
    if (part == nullptr || part->recipe->kind != kind) return true;
    return kind == key::Kind::kCompile && std::ranges::count(devices, device) > 0;
  });
}

void replay_hits(const Program& program, Replay which) {
  if (!program.build) return;
  for (const Part& part : program.build->parts) {
    if (which == Replay::kAll || build_status(program.handle, part.device) == CL_BUILD_NONE) {
      replay(program, part);
    }
  }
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
    for (const Part& part : build->parts) replay(program, part);
    return nullptr;
  }
  build->visible = cl::Program::retain(next, program.handle);
  return build;
}

}  // namespace clkiln::layer

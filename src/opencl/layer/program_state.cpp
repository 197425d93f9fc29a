#include "opencl/layer/program_state.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "opencl/build/driver.hpp"
#include "opencl/cl/program.hpp"
#include "opencl/layer/devices.hpp"
#include "opencl/layer/state.hpp"

namespace clkiln::layer {
namespace {

bool has_entry(const DeviceState& part) {
  return part.entry != nullptr;
}

void replay(const Program& program, std::vector<DeviceState> parts) {
  std::erase_if(parts, [](const DeviceState& part) { return !part.is_hit; });
  // Where a call undoes the one before, all the parts come from one, and must do so again.
  const bool at_once = quirks_of(program.context).builds_start_afresh;
  std::vector<cl_device_id> devices;
  for (const DeviceState& part : parts) {
    devices.push_back(part.device);
    if (at_once && &part != &parts.back()) continue;
    opencl::compile_into(next, program.context, program.handle, devices, *part.recipe);
    devices.clear();
  }
}

/// Two things outlast a call that empties the program: the complaint about bad options, in every
/// later log, and a build's table of kernels, which a compile does not make.
bool leftovers_may_show(const Program& program, key::Kind kind) {
  if (program.state) return program.state->devices.empty() || kind == key::Kind::kCompile;
  const std::vector<cl_device_id> devices = devices_of(program.handle);
  return devices.empty() || std::ranges::any_of(devices, [&](cl_device_id device) {
           return build_status(program.handle, device) != CL_BUILD_NONE;
         });
}

/// What earlier builds have left for the devices that this one does not name.
std::vector<DeviceState> other_devices(const Program& program,
                                       const std::vector<cl_device_id>& devices) {
  if (!program.state || quirks_of(program.context).builds_start_afresh) return {};
  std::vector<DeviceState> parts = program.state->devices;
  std::erase_if(parts, [&](const DeviceState& part) {
    return std::ranges::count(devices, part.device) > 0 ||
           quirks_of(part.device).one_build_per_program;
  });
  return parts;
}

/// An entry for what the driver has compiled into the application's own program.
opencl::EntryPtr entry_from(cl_program program, const DeviceState& part) {
  const auto identity = the_builder().identities().of(part.device);
  opencl::Entry entry = opencl::describe(next, program, part.device, *identity, *part.recipe);
  entry.binary = base::Packed(cl::binary_of(next, program, part.device));
  return std::make_shared<const opencl::Entry>(std::move(entry));
}

/// One program that holds all of `parts`, which come from several builds: a kernel must run on
/// each of their devices. Gives an entry to those that have none.
cl::Program compose(const Program& program, std::vector<DeviceState>& parts) {
  std::vector<cl_device_id> devices;
  std::vector<std::string> binaries;
  for (DeviceState& part : parts) {
    if (!part.entry) part.entry = entry_from(program.handle, part);
    devices.push_back(part.device);
    binaries.push_back(part.entry->binary.unpack());
  }
  cl::Built whole = cl::create_from_binaries(next, program.context, devices, binaries);
  cl::check("clCreateProgramWithBinary", whole.status);
  for (const DeviceState& part : parts) {
    if (!scan::makes_executable(*part.recipe)) continue;
    cl::check("clBuildProgram",
              cl::build(next, whole.program.get(), {&part.device, 1}, part.recipe->options));
  }
  return std::move(whole.program);
}

}  // namespace

std::vector<DeviceState> device_states(const opencl::BuildResult& result,
                                       const std::vector<cl_device_id>& devices) {
  std::vector<DeviceState> parts;
  if (result.built.status != CL_SUCCESS) return parts;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const bool is_hit = !result.entries.empty();
    parts.push_back({devices[i], result.recipe, result.has_key, is_hit,
                     is_hit ? result.entries[i] : nullptr, result.is_untrusted});
  }
  return parts;
}

bool depends_on_history(const Program& program, const std::vector<cl_device_id>& devices,
                        key::Kind kind) {
  if (quirks_of(program.context).builds_start_afresh) return leftovers_may_show(program, kind);
  return std::ranges::any_of(devices_of(program.handle), [&](cl_device_id device) {
    const DeviceState* part = program.state ? program.state->on_device(device) : nullptr;
    const cl_build_status status = part ? CL_BUILD_SUCCESS : build_status(program.handle, device);
    if (status == CL_BUILD_NONE) return false;
    const cl::Quirks& quirks = quirks_of(device);
    if (quirks.one_build_per_program) return false;
    if (status != CL_BUILD_SUCCESS) return quirks.failure_sticks || quirks.log_accumulates;
    if (part == nullptr || part->recipe->kind != kind) return true;
    return (kind == key::Kind::kCompile || quirks.log_accumulates) &&
           std::ranges::count(devices, device) > 0;
  });
}

void drop_state(Program& program, Replay which) {
  if (!program.state) return;
  std::vector<DeviceState> parts = program.state->devices;
  // First, since the state holds a reference, for which a driver may refuse a compile.
  registry().set_state(program.handle, nullptr);
  program.state = nullptr;
  if (which == Replay::kNone) return;
  std::erase_if(parts, [&](const DeviceState& part) {
    return which != Replay::kAll && build_status(program.handle, part.device) != CL_BUILD_NONE;
  });
  replay(program, std::move(parts));
}

// Some drivers count a program's kernels among its references, and those are the hidden one's.
cl_uint reference_count(const Program& program) {
  const auto count = [](cl_program handle) {
    return cl::value<cl_uint>(next.clGetProgramInfo, handle, CL_PROGRAM_REFERENCE_COUNT);
  };
  const auto holder = program.holder();
  if (!holder) return count(program.handle);
  constexpr cl_uint kHeldByLayer = 2;  // One on each.
  return count(holder->visible.get()) + count(holder->hidden.get()) - kHeldByLayer;
}

std::shared_ptr<const ProgramState> state_after(const Program& program,
                                                const std::vector<cl_device_id>& devices,
                                                opencl::BuildResult result) {
  auto state = std::make_shared<ProgramState>();
  state->devices = device_states(result, devices);
  const std::vector<DeviceState> others = other_devices(program, devices);
  state->devices.insert(state->devices.end(), others.begin(), others.end());
  if (std::ranges::none_of(state->devices, has_entry)) return state;

  const auto make_hidden = [&] {
    std::vector<DeviceState> parts = state->devices;
    state->hidden = others.empty() ? std::move(result.built.program) : compose(program, parts);
    state->devices = std::move(parts);
  };
  if (!store::log_failure(the_builder().settings(), "joining builds: ", make_hidden)) {
    // The driver will not take these binaries together, so it gets the builds that it was spared.
    replay(program, state->devices);
    return nullptr;
  }
  state->visible = cl::Program::retain(next, program.handle);
  return state;
}

}  // namespace clkiln::layer

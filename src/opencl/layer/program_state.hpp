// From the engine's result to what stands behind a program.
#pragma once

#include <memory>
#include <vector>

#include "opencl/build/builder.hpp"
#include "opencl/layer/registry.hpp"

namespace clkiln::layer {

/// One for each device; none if the build failed.
std::vector<DeviceState> device_states(const opencl::BuildResult& result,
                                       const std::vector<cl_device_id>& devices);

/// Whether the outcome of this call may depend on the program's earlier builds, which no key holds.
/// A driver may, say, answer clBuildProgram by linking the object that the program already has.
bool depends_on_history(const Program& program, const std::vector<cl_device_id>& devices,
                        key::Kind kind);

enum class Replay { kAll, kWhereUnbuilt, kNone };

/// Leaves the program to the driver alone, and has that do in it what hits have spared it.
void drop_state(Program& program, Replay which);

/// As the application would see it with no cache.
cl_uint reference_count(const Program& program);

/// The state of `program` after a build for `devices`. What it held for other devices stays.
std::shared_ptr<const ProgramState> state_after(const Program& program,
                                                const std::vector<cl_device_id>& devices,
                                                opencl::BuildResult result);

}  // namespace clkiln::layer

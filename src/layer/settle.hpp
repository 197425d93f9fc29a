// From the engine's result to what stands behind a program.
#pragma once

#include <memory>
#include <vector>

#include "engine/engine.hpp"
#include "layer/registry.hpp"

namespace clkiln::layer {

/// One for each device; none if the build failed.
std::vector<Part> parts_of(const engine::Result& result, const std::vector<cl_device_id>& devices);

/// The state of `program` after a build for `devices`. What it held for other devices stays.
std::shared_ptr<const Build> settle(const Program& program,
                                    const std::vector<cl_device_id>& devices,
                                    engine::Result result);

}  // namespace clkiln::layer

// Some drivers drop argument info from an object's binary, so a link of objects that were hits has
// none. Few applications ask for it: the objects are compiled after all only when one does.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cl/program.hpp"
#include "layer/registry.hpp"

namespace clkiln::layer {

/// Has the driver make the program from source, the inputs of a link too. Throws if that fails, or
/// a header is no longer what it was.
cl::Program compile_afresh(cl_context context, std::span<const cl_device_id> devices,
                           const key::Recipe& recipe);

/// Whether the kernel's program may have lost its argument info in that way.
bool may_have_lost_arguments(const Kernel& kernel);

/// Compiles and links the kernel's program from source, and corrects its entry. Empty if that
/// cannot be done.
std::shared_ptr<const std::vector<cl::KernelFacts>> recover_arguments(const Kernel& kernel);

}  // namespace clkiln::layer

// Some drivers drop argument info from an object's binary, so a link of objects that were hits has
// none. Few applications ask for it: the objects are compiled after all only when one does.
#pragma once

#include <memory>
#include <vector>

#include "cl/program.hpp"
#include "layer/registry.hpp"

namespace clkiln::layer {

/// Whether the kernel's program may have lost its argument info in that way.
bool may_have_lost_arguments(const Kernel& kernel);

/// Compiles and links the kernel's program from source, and corrects its entry. Empty if that
/// cannot be done.
std::shared_ptr<const std::vector<cl::KernelFacts>> recover_arguments(const Kernel& kernel);

}  // namespace clkiln::layer

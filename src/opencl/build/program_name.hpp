#pragma once

#include <string>

#include "opencl/scan/recipe.hpp"

namespace clkiln::opencl {

/// What to call a program whose kernels the driver does not name, as after a failed build or a
/// compile: the kernels that its source seems to declare, or else "120 bytes of source".
std::string name_of_program(const scan::Recipe& recipe);

}  // namespace clkiln::opencl

// Folders of headers that a driver takes from variables such as CPATH. They mostly hold the host's
// headers, which no kernel includes, so they are not scanned but only checked.
#pragma once

#include "opencl/cl/identity.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::scan {

/// Throws Bypass if an include could find a file there that the scan has not seen.
void check_include_variables(const Recipe& recipe, const cl::Identity& device);

}  // namespace clkiln::scan

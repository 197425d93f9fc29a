// The headers and libraries that a driver adds to every program, where they are files of their own.
#pragma once

#include <vector>

#include "opencl/cl/driver.hpp"

namespace clkiln::cl {

/// `compilers` are the paths of the driver's compiler libraries. Throws os::Error.
std::vector<DriverFile> builtin_files(const base::Path& library,
                                      const std::vector<base::Path>& compilers,
                                      const Quirks& quirks);

}  // namespace clkiln::cl

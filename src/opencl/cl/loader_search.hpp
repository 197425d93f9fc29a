// Which ICD loader a program gets, and whether it takes layers.
#pragma once

#include <string>
#include <string_view>

#include "os/module.hpp"
#include "os/system.hpp"

namespace clkiln::cl {

/// The file that a program with this linkage gets for `name` where there is no shim of clkiln's;
/// empty if there is none.
base::Path find_loader(std::string_view name, const os::Linkage& linkage);

/// The loader that this process has loaded, and not a shim in front of it; empty if there is none.
base::Path loaded_loader();

/// Whether the loader knows of OPENCL_LAYERS. The CUDA toolkit's and ROCm's do not.
bool takes_layers(const base::Path& loader);

}  // namespace clkiln::cl

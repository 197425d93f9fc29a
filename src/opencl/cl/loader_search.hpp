// Which ICD loader a program gets, and whether it takes layers.
#pragma once

#include <string_view>
#include <vector>

#include "base/path.hpp"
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

// The other layers that a build passes on its way from clkiln to the driver. Each may rewrite it.

/// Their libraries, nearest the driver first: those that are loaded at this function's first call.
/// A loader loads each layer after those below it, so clkiln's calls this when it is initialized.
const std::vector<base::Path>& layers_below();
/// The same by absolute paths, since the application may change its working folder.
const std::vector<base::Path>& layers_for_a_worker();

/// Whether that has been called.
bool layers_are_known();

}  // namespace clkiln::cl

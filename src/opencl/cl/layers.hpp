// The other layers that a build passes on its way from clkiln to the driver. Each may rewrite it.
#pragma once

#include <vector>

#include "base/path.hpp"

namespace clkiln::cl {

/// Their libraries, nearest the driver first: those that are loaded at this function's first call.
/// A loader loads each layer after those below it, so clkiln's calls this when it is initialized.
const std::vector<base::Path>& layers_below();
/// The same by absolute paths, since the application may change its working folder.
const std::vector<base::Path>& layers_for_a_worker();

/// Whether that has been called.
bool layers_are_known();

}  // namespace clkiln::cl

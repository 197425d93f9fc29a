// How long a library of launch code took to compile. That follows the library's last byte, where
// no linker looks, so it goes wherever the library does.
#pragma once

#include <string>

#include "base/path.hpp"
#include "base/time.hpp"

namespace clkiln::pocl {

/// `library` is what the driver has written at `path`. Unchanged where the file system does not
/// tell.
std::string with_launch_time(std::string library, const base::Path& path);

/// Zero if that library has none. Throws os::Error.
base::Duration launch_time_of(const base::Path& path);

}  // namespace clkiln::pocl

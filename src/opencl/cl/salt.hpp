// A driver's own cache may hold code that was not made from the inputs that it is asked with: it
// overlooks some, and its files get damaged. A *salt* is an option with a random, unused macro. No
// cache has seen it, so the build reaches the compiler.
#pragma once

#include <optional>
#include <string>

#include "opencl/cl/identity.hpp"
#include "opencl/cl/query.hpp"

namespace clkiln::cl {

/// For a call with these options. Empty if the driver needs none.
std::string new_salt(const Identity& device, const std::optional<std::string>& options,
                     bool is_link);

std::optional<std::string> with_salt(const std::optional<std::string>& options,
                                     const std::string& salt);

/// A log, or the options as the driver repeats them, as they would be with no salt.
Answer without_salt(Answer answer);

}  // namespace clkiln::cl

// An entry serves builds with other -I folders and another marker than the one that made it, and
// leaves its host. So it holds no word of the build's options, only that word's number.
#pragma once

#include "opencl/build/entry.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::opencl {

/// Puts the driver's answers to this build in that form.
void generalize_answers(Entry& entry, const std::optional<std::string>& options,
                        const std::string& driver_options);

// These give them in the terms of the build that hits.
cl::Answer options_for(const Entry& entry, const scan::Recipe& recipe);
cl::Answer log_for(const Entry& entry, const scan::Recipe& recipe);

}  // namespace clkiln::opencl

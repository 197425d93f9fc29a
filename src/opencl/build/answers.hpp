// An entry serves builds with other -I folders, another marker and another layout than the one that
// made it, and leaves its host. So it holds no word of the build's options, only that word's
// number.
#pragma once

#include "opencl/build/entry.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::opencl {

/// Puts the driver's answers to this build in that form.
void generalize_answers(Entry& entry, const std::optional<std::string>& options,
                        const std::string& driver_options, bool driver_tidies_options);

// These give them in the terms of the build that hits.
cl::Answer options_for(const Entry& entry, const scan::Recipe& recipe);
cl::Answer log_for(const Entry& entry, const scan::Recipe& recipe);

/// For an entry whose key has the same digest as `key`. Whether its answers hold for that key's
/// build too, which is written with other comments, spacing or order.
bool answers_hold_for(const Entry& entry, const key::Key& key);

}  // namespace clkiln::opencl

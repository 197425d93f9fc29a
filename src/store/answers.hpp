// An entry serves builds with other -I folders and another marker than the one that made it, and
// leaves its host. So it holds no word of the build's options, only that word's number.
#pragma once

#include "store/entry.hpp"

namespace clkiln::store {

/// Puts the driver's answers to this build in that form.
void generalize_answers(Entry& entry, const std::optional<std::string>& options,
                        const std::string& driver_options);

// These give them in the terms of the build that hits.
cl::Answer options_for(const Entry& entry, const key::Recipe& recipe);
cl::Answer log_for(const Entry& entry, const key::Recipe& recipe);

}  // namespace clkiln::store

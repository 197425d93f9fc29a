// Keeping the recordings of a run. These do nothing unless the `record` setting is on, and record a
// failure as an error.
#pragma once

#include "core/store/recording.hpp"
#include "core/store/store.hpp"

namespace clkiln::engine {

/// Keeps `recording`, whose recipe `make_recipe` gives; or marks the one that is there as used, if
/// this host has made it under the same conditions. With `share_recordings`, has it uploaded.
void keep_recording(const store::Store& store, const base::Digest& id, store::Recording recording,
                    const std::function<std::string()>& make_recipe);

/// Adds to the extras of a recording that this host has made.
void add_to_recording(const store::Store& store, const base::Digest& id,
                      const std::set<std::string>& extras);

}  // namespace clkiln::engine

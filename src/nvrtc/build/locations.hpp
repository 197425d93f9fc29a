// From a path that NVRTC has tried, back to the -I or the name that it came from.
#pragma once

#include "nvrtc/build/texts.hpp"
#include "nvrtc/entry.hpp"
#include "nvrtc/request.hpp"

namespace clkiln::nvrtc {

/// Every way in which the path may have come about, the likeliest first: one below a root may also
/// have come from a root further out, or from none. Never empty.
std::vector<Location> locations_of(const std::string& path, const Reading& reading, Texts& inputs,
                                   bool has_computed_include);

/// Whether the inputs account for the folders between its root and the path that has these
/// locations.
bool is_accounted_for(const std::vector<Location>& locations, Texts& inputs);

}  // namespace clkiln::nvrtc

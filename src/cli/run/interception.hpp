// How clkiln gets between an application and its compilers: for OpenCL as a layer or by the shim,
// and for NVRTC by a preloaded library.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "os/host.hpp"

namespace clkiln::cli {

/// The variables to set. `via` is "layer", "shim", or empty for the layer and, where the loader
/// would ignore that, the shim as well. `program` is the command's first word, if there is one.
/// Throws if a part of the installation is missing.
os::Environment interception_variables(std::string_view via, const std::string& program);

/// Whether this build of clkiln can get in front of NVRTC.
inline constexpr bool kHasNvrtcFront = CLKILN_HAS_NVRTC != 0;

/// Adds to those what does that. Throws if a part of the installation is missing.
void add_nvrtc_front(os::Environment& variables);

/// The layer's library. Throws if it is missing.
std::string layer_path();

/// Where there is no shim: why the loader of `program` would not load the layer that a variable
/// names.
std::optional<base::Error> obstacle_to_layer(const std::string& program);

}  // namespace clkiln::cli

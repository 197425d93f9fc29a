// The variables that turn clkiln on for a process and its children.
#pragma once

#include "base/environment.hpp"
#include "cli/command.hpp"

namespace clkiln::cli {

/// For `run` and `env`.
Option via_option();

/// What to set: the way in, and the settings that would not otherwise arrive as they are here.
/// Throws if a part of the installation is missing.
base::Environment activation(const Invocation& invocation);

}  // namespace clkiln::cli

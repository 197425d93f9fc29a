// Where the parts of an installation find each other, wherever it has been moved.
#pragma once

#include <string>

namespace clkiln::base {

/// The `clkiln` command that belongs with this library or program; empty if there is none.
std::string installed_command();

/// For the command: the path of `name` in the folder of the layer and the shim; empty if it is
/// missing.
std::string installed_module(const std::string& name);

}  // namespace clkiln::base

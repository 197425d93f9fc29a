#pragma once

#include "key/recipe.hpp"

namespace clkiln::key {

/// Follows the recipe's includes from the present working folder, into every place where any
/// driver could look. Throws Bypass.
Includes scan_includes(const Recipe& recipe, bool keep_content);

/// Whether the options by themselves make a driver look for a file. Throws Bypass.
bool options_look_for_files(const std::string& options);

/// Whether a new scan finds what the recipe holds.
bool includes_unchanged(const Recipe& recipe);

}  // namespace clkiln::key

#pragma once

#include <string>

#include "key/recipe.hpp"

namespace clkiln::engine {

/// Writes a recipe's source, under comment lines that give the device and the options, to `target`:
/// "stderr", or a folder, where it becomes "<key>.cl". IL goes beside that as "<key>.spv".
void dump(const std::string& target, const key::Recipe& recipe, const std::string& device_name,
          const base::Digest& key);

}  // namespace clkiln::engine

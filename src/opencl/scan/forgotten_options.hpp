// What AMD's driver keeps of a program's options in memory alone, and so loses in a binary.
#pragma once

#include <optional>
#include <string>

#include "opencl/drivers/quirks.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::scan {

/// Whether the compile of this recipe notes that work-groups must be uniform, and a load with the
/// recipe's options may not. With that note the driver refuses uneven groups, and chooses none.
bool load_may_forget_uniform(const Recipe& recipe, const cl::Quirks::DeviceKind& device);

/// The options to build the recipe's binary with: its own, unless the load may forget.
std::optional<std::string> options_for_load(const Recipe& recipe,
                                            const cl::Quirks::DeviceKind& device);

/// The object whose options the driver keeps for this one, library or link: the first that is in
/// it.
const Recipe& first_object(const Recipe& recipe);

/// Whether a link could tell that this object or library has lost its options.
bool options_reach_link(const Recipe& input);

}  // namespace clkiln::scan

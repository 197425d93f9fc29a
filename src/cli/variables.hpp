#pragma once

#include <string>
#include <vector>

namespace clkiln::cli {

/// A message for each CLKILN_* variable that looks meant for a setting, and sets none. Others are
/// left alone: build systems and module files use the prefix too.
std::vector<std::string> mistyped_variables();

}  // namespace clkiln::cli

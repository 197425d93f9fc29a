#pragma once

#include <string_view>

#include "opencl/scan/macros.hpp"
#include "opencl/scan/outline.hpp"

namespace clkiln::scan {

struct Condition {
  Truth truth = Truth::kUnknown;
  /// If it asks only whether one name is defined: that name, and the answer that makes it true.
  std::string name;
  bool holds_if_defined = true;
};

/// For an #if of any kind, an #elif or an #else. Throws TooTangled.
Condition evaluate(const Directive& directive, const Macros& macros, Budget& budget);

}  // namespace clkiln::scan

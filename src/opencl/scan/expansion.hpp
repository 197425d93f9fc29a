// Macro expansion and conditions, once for each choice among the meanings that its names may have.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/scan/lexing.hpp"
#include "opencl/scan/macros.hpp"
#include "opencl/scan/outline.hpp"

namespace clkiln::scan {

// Each gives nothing where it cannot be sure of every outcome, and throws TooTangled.

/// All that the condition of an #if may expand to, with `defined` answered.
std::optional<std::vector<Tokens>> expand_condition(std::string_view text, const Macros& macros,
                                                    Budget& budget);

/// Every name that the operand of an #include may give, with its quotes or brackets. A choice that
/// gives no name fails the compile, and is left out.
std::optional<std::vector<std::string>> expand_file_name(std::string_view text,
                                                         const Macros& macros, Budget& budget);

struct Condition {
  Truth truth = Truth::kUnknown;
  /// If it asks only whether one name is defined: that name, and the answer that makes it true.
  std::string name;
  bool holds_if_defined = true;
};

/// For an #if of any kind, an #elif or an #else. Throws TooTangled.
Condition evaluate(const Directive& directive, const Macros& macros, Budget& budget);

}  // namespace clkiln::scan

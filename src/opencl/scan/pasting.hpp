// Names that matter to a key, and that ## could put together from words of the program.
#pragma once

#include "opencl/scan/headers.hpp"
#include "opencl/scan/walk.hpp"

namespace clkiln::scan {

struct Pasted {
  Findings findings;
  bool pops_macros = false;
};

/// Looks at the options, the recipe's texts and the headers read so far, in every branch. A piece
/// is a word of two characters or more, outside comments and strings.
Pasted find_pasted(const Recipe& recipe, const OwnTexts& texts, const Headers& headers);

}  // namespace clkiln::scan

// Follows the preprocessor through every branch that it may take, on any driver.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "opencl/scan/headers.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::scan {

/// A recipe's texts that are no files. The recipe must outlive this.
struct OwnTexts {
  explicit OwnTexts(const Recipe& recipe);

  std::vector<std::string> option_words;
  /// The source, each embedded header, and each of those words: a definition is text too.
  std::deque<SourceText> all;
};

/// What the preprocessor may come to.
struct Reached {
  /// The file names that each text may ask for, in the order of their first use.
  std::map<const SourceText*, std::vector<std::string>> names;
  Findings findings;
};

/// Nothing if a text is unclear, or if following it would take too long. Throws Bypass and
/// os::Error.
std::optional<Reached> walk(const Recipe& recipe, const OwnTexts& texts, Headers& headers);

}  // namespace clkiln::scan

// What stays of a recipe without its layout: comments, spacing and line ends.
#pragma once

#include <map>
#include <optional>

#include "opencl/scan/walk.hpp"

namespace clkiln::scan {

using DigestsOfTexts = std::map<const SourceText*, base::Digest>;

/// For the tokens of the source, the embedded headers and the files that were found. Nothing if
/// the layout of any could reach the code, or decide whether there is a warning.
std::optional<DigestsOfTexts> digest_tokens(const Recipe& recipe, const OwnTexts& texts,
                                            const Headers& headers);

}  // namespace clkiln::scan

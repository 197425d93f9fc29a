// What stays of a recipe without its layout: comments, spacing and line ends.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/store/disk.hpp"
#include "opencl/scan/walk.hpp"

namespace clkiln::scan {

using DigestsOfTexts = std::map<const SourceText*, base::Digest>;

/// For the tokens of the source, the embedded headers and the files that were found. Nothing if
/// the layout of any could reach the code, or decide whether there is a warning.
std::optional<DigestsOfTexts> digest_tokens(const Recipe& recipe, const OwnTexts& texts,
                                            const Headers& headers);

/// What `find` gives for a scanned recipe. That takes longer than a hit should, so it is noted on
/// the disk, under the digest of the texts as they are written.
std::optional<TokenDigests> remembered(const store::Disk& disk, const Recipe& recipe,
                                       const std::function<std::optional<TokenDigests>()>& find);

}  // namespace clkiln::scan

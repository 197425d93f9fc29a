// Past these a build is bypassed at once. docs/limits.md lists them for users.
#pragma once

#include <cstddef>

namespace clkiln::scan {

inline constexpr std::size_t kMaxSourceSize = std::size_t{64} << 20;
inline constexpr std::size_t kMaxOptionsSize = std::size_t{16} << 20;
/// All the headers of one program together.
inline constexpr std::size_t kMaxIncludedSize = std::size_t{256} << 20;
inline constexpr std::size_t kMaxIncludedFiles = 10'000;
/// Clang refuses at 200 too.
inline constexpr std::size_t kMaxIncludeDepth = 200;
/// Names times the places where each could be.
inline constexpr std::size_t kMaxLookups = 1'000'000;
/// Past these two, the scan follows every branch and expands no macro.
inline constexpr std::size_t kMaxDirectives = 1'000'000;
inline constexpr std::size_t kMaxPreprocessorSteps = std::size_t{256} << 20;
/// A link's inputs, counted at every depth, and that depth.
inline constexpr std::size_t kMaxLinkInputs = 10'000;
inline constexpr std::size_t kMaxLinkDepth = 64;

}  // namespace clkiln::scan

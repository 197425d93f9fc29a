// A text as the compiler's later phases see it: with no comment, and no choice of spacing. Also all
// the ways in which its layout could still show.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/scan/directives.hpp"

namespace clkiln::scan {

/// Names that put a line or a column into the code, or that turn on further warnings. A driver's
/// own header may define `assert`, and the last three can name a type by where it is declared.
inline constexpr std::array<std::string_view, 10> kLayoutWords = {"__LINE__",
                                                                  "__builtin_LINE",
                                                                  "__builtin_COLUMN",
                                                                  "__builtin_source_location",
                                                                  "assert",
                                                                  "annotate",
                                                                  "diagnostic",
                                                                  "__annotate__",
                                                                  "__PRETTY_FUNCTION__",
                                                                  "__builtin_dump_struct"};

struct TextTokens {
  // One of these stands before each token.
  static constexpr char kNoGap = '\1';
  static constexpr char kGap = '\2';
  static constexpr char kGapThatMatters = '\3';
  static constexpr char kGapThatMayWarn = '\4';

  /// A #define, from its name to its end.
  struct Definition {
    std::string_view name;
    std::size_t begin = 0;  ///< In `tokens`.
    std::size_t end = 0;
  };

  std::string tokens;
  std::vector<Definition> definitions;
  /// It makes a string or a file's name from tokens, so any gap in the program may show.
  bool shows_gaps = false;
  /// Some layouts of these tokens get a warning from Clang, and others do not.
  bool may_warn = false;
};

/// For OpenCL C. Nothing if a line or a column may reach the code, or compilers may differ on the
/// tokens.
std::optional<TextTokens> tokens_in(const SourceText& text);

}  // namespace clkiln::scan

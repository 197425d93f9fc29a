// The tokens of one directive.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clkiln::scan {

struct Token {
  enum class Kind {
    kName,
    kNumber,
    kLiteral,   ///< A string or a character.
    kOther,     ///< An operator, or any other character.
    kDoubtful,  ///< Compilers or dialects differ on what tokens are here.
    kUnknown,   ///< A value that the driver decides. Only an expansion gives these two.
    kNotZero,
  };

  Kind kind = Kind::kOther;
  std::string text;
  bool follows_space = false;
  int origin = -1;  ///< The expansion that it came from.
};

using Tokens = std::vector<Token>;

/// Up to the end of the line, or to the first doubtful token.
Tokens tokens_of(std::string_view text);

}  // namespace clkiln::scan

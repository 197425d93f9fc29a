// Where the comments, strings and directives of a text are.
#pragma once

#include <string_view>
#include <vector>

namespace clkiln::scan {

struct Directive {
  enum class Kind { kIf, kIfdef, kIfndef, kElif, kElse, kEndif, kDefine, kUndef, kInclude, kOther };

  Kind kind = Kind::kOther;
  std::size_t begin = 0;  ///< Of its "#".
  std::size_t end = 0;
  std::string_view operand;   ///< All that follows its word, from the first token on.
  std::size_t next_part = 0;  ///< Of a conditional: the index of its #elif, #else or #endif.
};

struct Outline {
  /// What every compiler takes for a comment or a string. Where compilers, dialects or the branches
  /// of an #if could disagree, the text counts as code.
  struct Inert {
    std::size_t begin = 0;
    std::size_t end = 0;
    bool is_comment = false;
  };

  std::vector<Inert> inert;
  std::vector<Directive> directives;
  /// Every compiler sees just these directives, the conditionals among them nest, and nothing else
  /// in the text changes a macro.
  bool is_clear = true;
  bool starts_with_pragma_once = false;

  /// Null in code.
  [[nodiscard]] const Inert* inert_at(std::size_t position) const;
};

/// For text whose lines have been spliced. The outline points into it.
Outline outline_of(std::string_view text);
/// Only of what begins no later than `last`, and so never clear.
Outline outline_up_to(std::string_view text, std::size_t last);

}  // namespace clkiln::scan

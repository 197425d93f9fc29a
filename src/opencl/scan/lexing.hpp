// The first phases of a C preprocessor, as far as the include scan needs them.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace clkiln::scan {

inline bool is_identifier_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

inline bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

inline bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\f' || c == '\v';
}

/// Whether the character is part of a name for some compilers, and for others is not.
inline bool is_doubtful_char(char c) {
  return c == '$' || c == '\\' || static_cast<unsigned char>(c) >= 0x7f ||
         (c < ' ' && !is_blank(c) && !is_line_end(c));
}

/// None of `words` is empty.
inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  // Most differ at once, and this is quicker than a call to compare them.
  return !word.empty() && std::ranges::any_of(words, [&](std::string_view each) {
    return each[0] == word[0] && each == word;
  });
}

/// The identifier characters that `text` starts with.
inline std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_identifier_char)};
}

/// `text` from its first character that is no blank and in no block comment.
std::string_view past_blanks(std::string_view text);

/// Just past the quote that closes the literal at `from`; `npos` if none does on that line.
std::size_t end_of_literal(std::string_view text, std::size_t from);

/// Of the number that `text` starts with; 0 if it starts with none. The preprocessor's numbers take
/// in letters, dots and an exponent's sign, as in "3des.e-x".
std::size_t number_size(std::string_view text);

std::string replace_trigraphs(std::string_view text);

struct Spliced {
  std::string text;
  /// For each join: its position in `text`, and how many bytes have been taken out up to there.
  std::vector<std::pair<std::size_t, std::size_t>> joins;
  bool has_blanks = false;  ///< Between a backslash and its line's end.

  [[nodiscard]] std::size_t position_in_original(std::size_t position) const;
};

/// Joins the lines that end in a backslash, which white space may follow. Nothing if none does.
std::optional<Spliced> splice_lines(std::string_view text);

// The tokens of one directive.

struct Token {
  enum class Kind {
    kName,
    kNumber,
    kLiteral,   ///< A string or a character.
    kOther,     ///< An operator, or any other character.
    kDoubtful,  ///< Compilers or dialects differ on what tokens are here.
    kUnknown,   ///< A value that the driver decides. Only an expansion gives it.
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

#include "opencl/scan/tokens.hpp"

#include <utility>

#include "base/text.hpp"
#include "opencl/scan/lexing.hpp"

namespace clkiln::scan {
namespace {

using SizedKind = std::pair<Token::Kind, std::size_t>;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// The preprocessor's numbers take in letters, dots and an exponent's sign, as in "3des.e-x".
SizedKind number_token(std::string_view text) {
  std::size_t size = 1;
  for (; size < text.size(); ++size) {
    const bool is_sign = text[size] == '+' || text[size] == '-';
    const char before = text[size - 1];
    if (is_sign && (before == 'p' || before == 'P')) return {Token::Kind::kDoubtful, size};
    const bool is_exponent = is_sign && (before == 'e' || before == 'E');
    if (!is_exponent && !is_identifier_char(text[size]) && text[size] != '.') break;
  }
  return {Token::Kind::kNumber, size};
}

SizedKind first_token(std::string_view text) {
  using enum Token::Kind;
  const std::string_view two = text.substr(0, 2);
  if (is_digit(text[0]) || (two.size() == 2 && two[0] == '.' && is_digit(two[1]))) {
    return number_token(text);
  }
  if (const std::string_view word = first_word(text); !word.empty()) {
    return {word == "__VA_OPT__" ? kDoubtful : kName, word.size()};
  }
  if (text[0] == '"' || text[0] == '\'') {
    const std::size_t end = end_of_literal(text, 0);
    if (end == std::string_view::npos) return {kOther, text.size()};
    return {base::contains(text.substr(0, end), "??") ? kDoubtful : kLiteral, end};
  }
  // A backslash is plain unless it spells a character.
  if (text[0] == '\\' && !is_one_of(two, {"\\u", "\\U", "\\N"})) return {kOther, 1};
  if (is_doubtful_char(text[0]) || is_one_of(two, {"??", "%:", "/*"})) return {kDoubtful, 1};
  if (text.starts_with("...")) return {kOther, 3};
  const bool is_pair = is_one_of(two, {"##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"});
  return {kOther, is_pair ? 2 : 1};
}

}  // namespace

Tokens tokens_of(std::string_view text) {
  using enum Token::Kind;
  Tokens tokens;
  for (;;) {
    const std::string_view rest = past_blanks(text);
    if (rest.empty() || is_line_end(rest[0]) || rest.starts_with("//")) return tokens;
    auto [kind, size] = first_token(rest);
    // A prefix, as in L"", a separator of digits, or a name that goes on.
    if ((kind == kName || kind == kNumber) && size < rest.size() &&
        (rest[size] == '\'' || (rest[size] != '\\' && is_doubtful_char(rest[size])) ||
         (rest[size] == '"' && is_one_of(rest.substr(0, size), {"L", "u", "U", "u8"})))) {
      kind = kDoubtful;
    }
    tokens.push_back({kind, std::string(rest.substr(0, size)), rest.size() < text.size()});
    if (kind == kDoubtful) return tokens;
    text = rest.substr(size);
  }
}

}  // namespace clkiln::scan

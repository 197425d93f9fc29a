#include "opencl/scan/lexing.hpp"

#include "base/text.hpp"

namespace clkiln::scan {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

using SizedKind = std::pair<Token::Kind, std::size_t>;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

SizedKind first_token(std::string_view text) {
  using enum Token::Kind;
  const std::string_view two = text.substr(0, 2);
  if (const std::size_t size = number_size(text); size > 0) {
    // Not every dialect has hexadecimal exponents.
    const std::string number = base::lower(text.substr(0, size));
    return {base::contains(number, "p+") || base::contains(number, "p-") ? kDoubtful : kNumber,
            size};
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

std::string_view past_blanks(std::string_view text) {
  while (!text.empty() && (is_blank(text[0]) || text.starts_with("/*"))) {
    const std::size_t end = is_blank(text[0]) ? 0 : text.find("*/", 2);
    if (end == kNowhere) break;
    text.remove_prefix(end == 0 ? 1 : end + 2);
  }
  return text;
}

std::size_t end_of_literal(std::string_view text, std::size_t from) {
  // After a digit, an apostrophe is a separator in C++.
  if (text[from] == '\'' && from > 0 && is_identifier_char(text[from - 1])) return kNowhere;
  for (std::size_t at = from + 1; at < text.size() && !is_line_end(text[at]); ++at) {
    if (text[at] == text[from]) return at + 1;
    if (text[at] == '\\') ++at;
  }
  return kNowhere;
}

std::size_t number_size(std::string_view text) {
  if (!is_digit(text[0]) && !(text[0] == '.' && text.size() > 1 && is_digit(text[1]))) return 0;
  std::size_t size = 1;
  for (; size < text.size(); ++size) {
    const bool is_exponent = (text[size] == '+' || text[size] == '-') &&
                             std::string_view("eEpP").find(text[size - 1]) != kNowhere;
    if (!is_exponent && !is_identifier_char(text[size]) && text[size] != '.') break;
  }
  return size;
}

std::string replace_trigraphs(std::string_view text) {
  constexpr std::string_view kThird = "=/'()!<>-";
  constexpr std::string_view kMeaning = "#\\^[]|{}~";
  std::string replaced;
  replaced.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool may_be = at + 2 < text.size() && text[at] == '?' && text[at + 1] == '?';
    const std::size_t which = may_be ? kThird.find(text[at + 2]) : kNowhere;
    replaced += which == kNowhere ? text[at] : kMeaning[which];
    if (which != kNowhere) at += 2;
  }
  return replaced;
}

std::size_t Spliced::position_in_original(std::size_t position) const {
  const auto after =
      std::ranges::upper_bound(joins, position, {}, [](const auto& join) { return join.first; });
  return position + (after == joins.begin() ? 0 : std::prev(after)->second);
}

std::optional<Spliced> splice_lines(std::string_view text) {
  Spliced spliced;
  std::size_t copied = 0;
  for (std::size_t at = text.find('\\'); at != kNowhere; at = text.find('\\', at + 1)) {
    std::size_t end = text.find_first_not_of(" \t\f\v", at + 1);
    if (end == kNowhere || !is_line_end(text[end])) continue;
    spliced.has_blanks = spliced.has_blanks || end > at + 1;
    if (end + 1 < text.size() && is_line_end(text[end + 1]) && text[end + 1] != text[end]) ++end;
    spliced.text.reserve(text.size());
    spliced.text += text.substr(copied, at - copied);
    copied = end + 1;
    spliced.joins.emplace_back(spliced.text.size(), copied - spliced.text.size());
  }
  if (copied == 0) return std::nullopt;
  spliced.text += text.substr(copied);
  return spliced;
}

Tokens tokens_of(std::string_view text) {
  using enum Token::Kind;
  constexpr std::size_t kUsual = 8;
  Tokens tokens;
  tokens.reserve(kUsual);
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

// The first phases of a C preprocessor, as far as the include scan needs them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace clkiln::key {

inline bool is_identifier_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

inline bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

std::string replace_trigraphs(std::string_view text);

/// Joins the lines that end in a backslash, which white space may follow. Nothing if none does.
std::optional<std::string> splice_lines(std::string_view text);

/// The parts of spliced text that every compiler takes for a comment or a string. Where compilers,
/// dialects or the branches of an #if could disagree, the text counts as code.
class InertText {
 public:
  explicit InertText(std::string_view text);
  [[nodiscard]] bool covers(std::size_t position) const;

 private:
  std::vector<std::pair<std::size_t, std::size_t>> ranges_;  // In order; the end is excluded.
};

}  // namespace clkiln::key

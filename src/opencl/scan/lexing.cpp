#include "opencl/scan/lexing.hpp"

#include <algorithm>

namespace clkiln::scan {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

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

}  // namespace clkiln::scan

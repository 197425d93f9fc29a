#pragma once

#include <charconv>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clkiln::base {

/// Takes strings and paths.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string all;
  const auto add = [&](const auto& part) {
    if constexpr (requires { part.string(); }) {
      all += part.string();
    } else {
      all += std::string_view(part);
    }
  };
  (add(parts), ...);
  return all;
}

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
/// The non-empty pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// `text` with each `part`, which is not empty, taken out.
std::string without(std::string_view text, std::string_view part);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Whether two or more pieces make up `word`, each of at least `shortest` characters.
bool is_made_of_pieces(std::string_view word, std::size_t shortest,
                       const std::function<bool(std::string_view)>& is_piece);

/// Nothing unless all of `text` is a decimal number that fits.
template <class Number>
std::optional<Number> as_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// In lower case, with no prefix.
std::string hex_digits(std::uint64_t number);

/// Of the UTF-8 byte order mark that `text` starts with; 0 if it has none.
inline std::size_t byte_order_mark_size(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? kMark.size() : 0;
}

/// `text` on one line, with control characters spelt out, so that it cannot steer a terminal or
/// forge a line of a log.
std::string printable(std::string_view text);

/// The candidate that `word` is most likely a typing mistake for, or nothing.
std::string_view closest(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace clkiln::base

#include "base/json.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.hpp"

namespace clkiln::base::json {
namespace {

/// Takes the first character off `rest`.
char32_t take_character(std::string_view& rest) {
  constexpr char32_t kReplacement = 0xfffd;
  constexpr std::array<char32_t, 5> kLeastOfSize = {0, 0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<unsigned char>(rest.front());
  rest.remove_prefix(1);
  const auto size = static_cast<std::size_t>(std::countl_one(first));
  if (size == 0) return first;
  if (size == 1 || size > 4) return kReplacement;
  char32_t code = first & (0x7fU >> size);
  for (std::size_t i = 1; i < size; ++i, rest.remove_prefix(1)) {
    if (rest.empty() || (rest.front() & 0xc0) != 0x80) return kReplacement;
    code = code << 6U | (rest.front() & 0x3f);
  }
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code < kLeastOfSize.at(size) || code > 0x10ffff || is_surrogate ? kReplacement : code;
}

std::string escaped(char32_t unit) {
  return "\\u" + hex_digits(0x10000 + unit).substr(1);
}

}  // namespace

std::string text(std::string_view value) {
  std::string quoted = "\"";
  while (!value.empty()) {
    const char32_t code = take_character(value);
    if (code == '"' || code == '\\') quoted += '\\';
    if (code >= ' ' && code < 0x7f) {
      quoted += static_cast<char>(code);
    } else if (code < 0x10000) {
      quoted += escaped(code);
    } else {
      quoted += escaped(0xd800 + ((code - 0x10000) >> 10U)) + escaped(0xdc00 + (code & 0x3ffU));
    }
  }
  return quoted + "\"";
}

std::string text_or_null(std::string_view value) {
  return value.empty() ? kNull : text(value);
}

std::string texts(const std::vector<std::string>& values) {
  std::vector<std::string> items(values.size());
  std::ranges::transform(values, items.begin(), text);
  return array(items);
}

// No locale of the application's has a say in integers.
std::string seconds(Duration value) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  const std::int64_t count = std::chrono::abs(value).count();
  return concat(value.count() < 0 ? "-" : "", std::to_string(count / kSecond), ".",
                std::to_string(kSecond + count % kSecond).substr(1));
}

std::string array(const std::vector<std::string>& items) {
  return concat("[", join(items, ","), "]");
}

std::string object(const std::vector<std::pair<std::string_view, std::string>>& members) {
  std::string all;
  for (const auto& [name, value] : members)
    all += concat(all.empty() ? "" : ",", text(name), ":", value);
  return concat("{", all, "}");
}

}  // namespace clkiln::base::json

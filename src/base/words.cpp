#include "base/words.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace clkiln::base {
namespace {

bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) != 0x80;
}

}  // namespace

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return concat(std::to_string(count), " ", count == 1 ? one : many);
}

std::string shortened(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) return std::string(text);
  std::size_t end = 0;
  for (std::size_t kept = 0; !starts_character(text[end]) || kept++ + 3 < width;) ++end;
  return concat(text.substr(0, end), "...");
}

std::string ago(Time time) {
  const auto minutes = std::chrono::duration_cast<std::chrono::minutes>(now() - time).count();
  if (minutes < -1) return "at " + timestamp(time) + " by a clock that is ahead of this one";
  if (minutes < 1) return "just now";
  const auto count = static_cast<std::uint64_t>(minutes);
  if (count < 120) return counted(count, "minute", "minutes") + " ago";
  if (count / 60 < 48) return counted(count / 60, "hour", "hours") + " ago";
  return counted(count / 60 / 24, "day", "days") + " ago";
}

}  // namespace clkiln::base

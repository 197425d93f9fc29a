#include "base/moment.hpp"

#include <ctime>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/text.hpp"
#include "base/values.hpp"

namespace clkiln::base {
namespace {

/// Reads `format` from the start of `rest` if it is there, and otherwise changes nothing.
bool take_time_part(std::string& rest, const char* format, std::tm& parts) {
  std::tm trial = parts;
  const char* end = strptime(rest.c_str(), format, &trial);
  if (end == nullptr) return false;
  rest.erase(0, end - rest.c_str());
  parts = trial;
  return true;
}

std::optional<Time> parse_iso_time(std::string rest) {
  constexpr int kYears = 300;  // After 1900. Nanoseconds in 64 bits reach little further.
  std::tm parts{};
  if (!take_time_part(rest, "%Y-%m-%d", parts) || parts.tm_year < 0 || parts.tm_year > kYears) {
    return std::nullopt;
  }
  const std::chrono::year_month_day date(std::chrono::year(1900 + parts.tm_year),
                                         std::chrono::month(parts.tm_mon + 1),
                                         std::chrono::day(parts.tm_mday));
  Duration fraction{};
  if ((take_time_part(rest, "T%H:%M", parts) || take_time_part(rest, " %H:%M", parts)) &&
      take_time_part(rest, ":%S", parts) && rest.find_first_of(".,") == 0) {
    const std::size_t end = rest.find_first_not_of("0123456789", 1);
    fraction = parse_duration("0." + rest.substr(0, end).substr(1));
    rest.erase(0, end);
  }
  const bool has_zone = take_time_part(rest, "%z", parts) || take_time_part(rest, " UTC", parts);
  if (!rest.empty() || !date.ok()) return std::nullopt;
  const long offset = parts.tm_gmtoff;
  parts.tm_isdst = -1;
  return Time(std::chrono::seconds(has_zone ? timegm(&parts) - offset : mktime(&parts)) + fraction);
}

}  // namespace

Time parse_moment(std::string_view text, Time now) {
  constexpr auto kSurelyADate = std::chrono::seconds(1'000'000'000);  // 2001, or 31 years.
  std::string word = upper(trim(text));
  try {
    if (const auto time = parse_iso_time(word)) return *time;
    if (word.starts_with('@')) return Time(parse_duration(word.substr(1)));
    if (word.ends_with(" AGO")) word.erase(word.rfind(' '));
    const Duration span = parse_duration(word);
    const bool bare = word.find_first_not_of("0123456789.") == std::string::npos;
    return bare && span >= kSurelyADate ? Time(span) : now - span;
  } catch (const std::invalid_argument&) {
    throw std::invalid_argument(concat(
        "\"", text, "\" is not a time; write 2h, 2026-03-01, 2026-03-01T12:00Z or @1772366400"));
  }
}

}  // namespace clkiln::base

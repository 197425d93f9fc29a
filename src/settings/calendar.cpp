#include "settings/calendar.hpp"

#include <charconv>
#include <ctime>
#include <string>

namespace clkiln::settings {
namespace {

/// Takes the parts of a time from the start of a text. What does not fit takes nothing.
class TimeReader {
 public:
  explicit TimeReader(std::string_view text) : rest_(text) {}

  bool word(std::string_view wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(wanted.size());
    return true;
  }

  bool number(std::size_t most_digits, int largest, int& value) {
    const std::string_view text = next_digits().substr(0, most_digits);
    int read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    if (text.empty() || read > largest) return false;
    value = read;
    return word(text);
  }

  base::Duration fraction() {
    const std::string text(next_digits());
    word(text);
    return base::Duration(std::stoll((text + "000000000").substr(0, 9)));
  }

  void spaces() { word(rest_.substr(0, rest_.find_first_not_of(" \t"))); }
  [[nodiscard]] bool at_digit() const { return !next_digits().empty(); }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  [[nodiscard]] std::string_view next_digits() const {
    return rest_.substr(0, rest_.find_first_not_of("0123456789"));
  }

  std::string_view rest_;
};

/// How far the zone is ahead of UTC.
std::optional<std::chrono::minutes> read_zone(TimeReader& reader) {
  if (reader.word("Z") || reader.word("UTC")) return std::chrono::minutes(0);
  const bool is_behind = reader.word("-");
  int hours = 0;
  int minutes = 0;
  if ((!is_behind && !reader.word("+")) || !reader.number(2, 24, hours)) return std::nullopt;
  if ((reader.word(":") || reader.at_digit()) && !reader.number(2, 59, minutes)) {
    return std::nullopt;
  }
  return std::chrono::minutes((hours * 60 + minutes) * (is_behind ? -1 : 1));
}

}  // namespace

std::optional<base::Time> parse_iso_time(std::string_view text) {
  namespace chrono = std::chrono;
  constexpr int kFirstYear = 1900;
  constexpr int kLastYear = 2200;  // Nanoseconds in 64 bits reach little further.
  TimeReader reader(text);
  std::tm parts{};
  int year = 0;
  int month = 0;
  if (!reader.number(4, kLastYear, year) || year < kFirstYear || !reader.word("-") ||
      !reader.number(2, 12, month) || !reader.word("-") || !reader.number(2, 31, parts.tm_mday)) {
    return std::nullopt;
  }
  const auto date = chrono::year(year) / month / parts.tm_mday;
  base::Duration fraction{};
  reader.spaces();
  if (reader.word("T") || reader.at_digit()) {
    if (!reader.number(2, 23, parts.tm_hour) || !reader.word(":") ||
        !reader.number(2, 59, parts.tm_min)) {
      return std::nullopt;
    }
    if (reader.word(":")) {
      if (!reader.number(2, 60, parts.tm_sec)) return std::nullopt;
      if (reader.word(".") || reader.word(",")) fraction = reader.fraction();
    }
    reader.spaces();
  }
  if (!date.ok()) return std::nullopt;
  if (reader.at_end()) {
    parts.tm_year = year - kFirstYear;
    parts.tm_mon = month - 1;
    parts.tm_isdst = -1;
    return base::Time(chrono::seconds(std::mktime(&parts)) + fraction);
  }
  const std::optional<chrono::minutes> ahead = read_zone(reader);
  if (!ahead || !reader.at_end()) return std::nullopt;
  return chrono::sys_days(date) + chrono::hours(parts.tm_hour) + chrono::minutes(parts.tm_min) +
         chrono::seconds(parts.tm_sec) + fraction - *ahead;
}

}  // namespace clkiln::settings

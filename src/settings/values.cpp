#include "settings/values.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.hpp"
#include "os/host.hpp"
#include "os/system.hpp"
#include "settings/calendar.hpp"

namespace clkiln::settings {
namespace {

struct Unit {
  std::string_view names;  ///< Separated by spaces. The first is the one to print.
  std::uint64_t scale;
};

constexpr std::uint64_t kKi = 1024;
constexpr std::array<Unit, 9> kSizeUnits = {{
    {"TiB ti", kKi* kKi* kKi* kKi},
    {"TB t", 1'000'000'000'000},
    {"GiB gi", kKi* kKi* kKi},
    {"GB g", 1'000'000'000},
    {"MiB mi", kKi* kKi},
    {"MB m", 1'000'000},
    {"KiB ki", kKi},
    {"kB k", 1'000},
    {"B byte bytes", 1},
}};

constexpr std::uint64_t kSecond = 1'000'000'000;
constexpr std::array<Unit, 7> kTimeUnits = {{
    {"w week weeks", kSecond * 3600 * 24 * 7},
    {"d day days", kSecond * 3600 * 24},
    {"h hr hour hours", kSecond * 3600},
    {"min m mins minute minutes", kSecond * 60},
    {"s sec secs second seconds", kSecond},
    {"ms", kSecond / 1000},
    {"ns", 1},
}};

/// Nothing for a malformed quantity, and for one of 2^62 or more.
std::optional<std::uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units,
                                            std::uint64_t bare_scale) {
  text = base::trim(text);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string name = base::lower(base::trim(text.substr(number.size())));
  const auto points = std::ranges::count(number, '.');
  if (points > 1 || number.size() == static_cast<std::size_t>(points)) return std::nullopt;

  const auto unit = std::ranges::find_if(units, [&](const Unit& candidate) {
    return std::ranges::count(base::split(base::lower(candidate.names), " "), name) > 0;
  });
  if (!name.empty() && unit == units.end()) return std::nullopt;

  // By hand, because strtod follows the application's locale.
  long double digits = 0;
  long double divisor = 1;
  const std::size_t point = number.find('.');
  for (std::size_t i = 0; i < number.size(); ++i) {
    if (i != point) digits = digits * 10 + (number[i] - '0');
    if (i > point) divisor *= 10;
  }
  const long double value = digits * (name.empty() ? bare_scale : unit->scale) / divisor;
  if (!(value < 0x1p62L)) return std::nullopt;
  return static_cast<std::uint64_t>(value);
}

std::string quantity_to_text(std::uint64_t value, std::span<const Unit> units) {
  if (value == 0) return "0";
  const Unit& unit = *std::ranges::find_if(units, [&](Unit u) { return value % u.scale == 0; });
  return base::concat(std::to_string(value / unit.scale), " ",
                      base::split(unit.names, " ").front());
}

[[noreturn]] void reject(std::string_view text, std::string_view kind, std::string_view advice) {
  throw base::BadValue(base::concat("\"", text, "\" is not ", kind),
                       base::concat("write ", advice));
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  if (const auto size = parse_quantity(text, kSizeUnits, 1)) return *size;
  reject(text, "a size", "5G or 500M");
}

std::optional<base::Duration> as_duration(std::string_view text) {
  if (const auto count = parse_quantity(text, kTimeUnits, kSecond)) return base::Duration(*count);
  return std::nullopt;
}

base::Duration parse_duration(std::string_view text) {
  if (const auto duration = as_duration(text)) return *duration;
  reject(text, "a duration", "30s, 12h or 7d");
}

base::Time parse_moment(std::string_view text, base::Time now) {
  constexpr auto kSurelyADate = std::chrono::seconds(1'000'000'000);  // 2001, or 31 years.
  std::string word = base::upper(base::trim(text));
  if (const auto time = parse_iso_time(word)) return *time;
  const bool since_1970 = word.starts_with('@');
  if (!since_1970 && word.ends_with(" AGO")) word.erase(word.rfind(' '));
  const auto count = parse_quantity(word.substr(since_1970 ? 1 : 0), kTimeUnits, kSecond);
  if (!count) reject(text, "a time", "2h, 2026-03-01, 2026-03-01T12:00Z or @1772366400");
  const base::Duration span(*count);
  const bool bare = word.find_first_not_of("0123456789.") == std::string::npos;
  return since_1970 || (bare && span >= kSurelyADate) ? base::Time(span) : now - span;
}

std::string_view without_shell_marks(std::string_view path) {
  if (!os::kBackslashSeparates) return path;
  path = base::trim(path);
  const bool is_quoted = path.size() > 1 && path.starts_with('"') && path.ends_with('"');
  return is_quoted ? path.substr(1, path.size() - 2) : path;
}

std::optional<bool> as_switch(std::string_view text) {
  const std::string word = base::lower(base::trim(text));
  if (word == "1" || word == "true" || word == "on" || word == "yes") return true;
  if (word == "0" || word == "false" || word == "off" || word == "no") return false;
  return std::nullopt;
}

bool parse_switch(std::string_view text) {
  if (const auto on = as_switch(text)) return *on;
  reject(text, "a switch", "true or false");
}

std::string size_to_text(std::uint64_t size) {
  return quantity_to_text(size, kSizeUnits);
}

std::string duration_to_text(base::Duration duration) {
  return quantity_to_text(duration.count(), kTimeUnits);
}

std::string rounded_duration(base::Duration duration) {
  const auto tenths = [&](std::int64_t scale, std::string_view unit) {
    const std::int64_t count = (std::max<std::int64_t>(duration.count(), 0) / (scale / 20) + 1) / 2;
    if (count >= 1000) return base::concat(std::to_string((count + 5) / 10), " ", unit);
    return base::concat(std::to_string(count / 10), ".", std::to_string(count % 10), " ", unit);
  };
  using namespace std::chrono_literals;
  if (duration < 1s) return tenths(kSecond / 1000, "ms");
  if (duration < 2min) return tenths(kSecond, "s");
  return duration < 2h ? tenths(kSecond * 60, "min") : tenths(kSecond * 3600, "h");
}

std::string with_variables_expanded(std::string_view path) {
  std::string expanded;
  for (std::size_t at = 0; (at = path.find('$')) != std::string_view::npos;) {
    const bool has_braces = path.substr(at).starts_with("${");
    const std::size_t start = at + (has_braces ? 2 : 1);
    const std::size_t end = std::min(
        path.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789", start), path.size());
    const std::string name(path.substr(start, end - start));
    const std::string value = name.empty() ? "" : os::get_variable(name).value_or("");
    if (has_braces && !path.substr(end).starts_with('}'))
      throw base::BadValue(
          base::concat("\"", path, "\" holds more than a variable's name in braces"),
          "write the whole path");
    if (!name.empty() && value.empty())
      throw base::BadValue(base::concat("$", name, " is not set"), "write the whole path");
    expanded += base::concat(path.substr(0, name.empty() ? start : at), value);
    path.remove_prefix(has_braces ? end + 1 : end);
  }
  return base::concat(expanded, path);
}

}  // namespace clkiln::settings

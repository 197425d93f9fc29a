// Sizes, durations and switches as people write them. The parsers throw base::BadValue with
// a message that quotes the text and says what to write.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/time.hpp"

namespace clkiln::settings {

/// "5G", "5 GiB", "500mb", "1.5g", "4096". K, M, G and T are powers of 1000; Ki and so on of 1024.
std::uint64_t parse_size(std::string_view text);
/// "30s", "5 min", "12h", "7d", "250ms"; a bare number is seconds.
base::Duration parse_duration(std::string_view text);
/// The same, with nothing for any other text.
std::optional<base::Duration> as_duration(std::string_view text);
/// A point in time: a duration before `now` ("2h", "7 days ago"); seconds since 1970
/// ("@1772366400", or the bare number); or ISO 8601 ("2026-03-01", "2026-03-01T12:00:00+01:00"),
/// which is local time unless it names a zone.
base::Time parse_moment(std::string_view text, base::Time now);

/// 1, true, on, yes and their opposites, in any letter case.
bool parse_switch(std::string_view text);
/// The same, with nothing for any other text.
std::optional<bool> as_switch(std::string_view text);

/// Exact, and readable by the parsers above.
std::string size_to_text(std::uint64_t size);
std::string duration_to_text(base::Duration duration);

/// For people: "12.3 ms", "2.50 s".
std::string rounded_duration(base::Duration duration);

/// On Windows, without the quotes and spaces around it that cmd's `set` leaves in a variable.
std::string_view without_shell_marks(std::string_view path);

/// With the value of each $NAME and ${NAME}, as a shell would give a path. Only a name in capitals
/// counts. Throws base::BadValue for one that is not set.
std::string with_variables_expanded(std::string_view path);

}  // namespace clkiln::settings

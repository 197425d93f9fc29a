#pragma once

#include <string_view>

#include "base/time.hpp"

namespace clkiln::base {

/// A point in time as people and scripts write it: a duration before `now` ("2h", "7 days ago");
/// seconds since 1970 ("@1772366400", or the bare number); or ISO 8601 ("2026-03-01",
/// "2026-03-01T12:00:00+01:00"), which is local time unless it names a zone. Throws
/// std::invalid_argument.
Time parse_moment(std::string_view text, Time now);

}  // namespace clkiln::base

#pragma once

#include <optional>
#include <string_view>

#include "base/time.hpp"

namespace clkiln::settings {

/// ISO 8601 in upper case, which is local time unless it names a zone.
std::optional<base::Time> parse_iso_time(std::string_view text);

}  // namespace clkiln::settings

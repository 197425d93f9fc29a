// Counts, times and long texts, in words for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace clkiln::base {

/// "1 entry", "2 entries".
std::string counted(std::uint64_t count, std::string_view one, std::string_view many);

/// In characters.
std::size_t width_of(std::string_view text);
/// At most `width` characters, the last of them "..." if it had more.
std::string shortened(std::string_view text, std::size_t width);

/// "just now", "5 minutes ago", "3 days ago".
std::string ago(Time time);

}  // namespace clkiln::base

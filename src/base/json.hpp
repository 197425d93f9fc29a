// Writing JSON, for the code that goes into applications: a project that embeds the library needs
// no package for it. The text is ASCII, on one line.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.hpp"

namespace clkiln::base::json {

inline constexpr const char* kNull = "null";

/// Bytes that are not UTF-8 become U+FFFD.
std::string text(std::string_view value);
/// Null if it is empty.
std::string text_or_null(std::string_view value);
std::string texts(const std::vector<std::string>& values);
std::string seconds(Duration value);

// The items and the values are JSON already.
std::string array(const std::vector<std::string>& items);
std::string object(const std::vector<std::pair<std::string_view, std::string>>& members);

}  // namespace clkiln::base::json

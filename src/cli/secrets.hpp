#pragma once

#include <string>
#include <string_view>

namespace clkiln::cli {

/// `text` with "***" for the credentials of each URL in it.
std::string without_secrets(std::string_view text);

}  // namespace clkiln::cli

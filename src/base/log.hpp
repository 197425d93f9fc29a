#pragma once

#include <string>
#include <string_view>

namespace clkiln::base {

/// Writes one stamped line to `target`, which is the `log` setting: a file, "stderr", or empty for
/// nowhere. Keeps no file open, and never throws.
void log_line(const std::string& target, std::string_view message) noexcept;

}  // namespace clkiln::base

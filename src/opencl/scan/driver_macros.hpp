#pragma once

#include <string_view>

namespace clkiln::scan {

/// The specification has every driver define this, and not as zero.
inline constexpr std::string_view kVersionMacro = "__OPENCL_VERSION__";

/// Whether a driver may define this name, or replace a -D option's definition of it. In a condition
/// the scan allows that a driver defines any name at all, as some do to announce themselves. Only
/// where a name becomes part of a file's name does it rely on this.
bool may_be_driver_macro(std::string_view name);

}  // namespace clkiln::scan

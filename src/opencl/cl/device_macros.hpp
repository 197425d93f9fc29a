// The macros that the specification has a driver define from its device.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "opencl/cl/dispatch.hpp"
#include "opencl/drivers/quirks.hpp"

namespace clkiln::cl {

/// Names that are surely defined, each with every value that it may have.
using DeviceMacros = std::map<std::string, std::set<std::string>>;

/// -cl-std sets it.
inline constexpr std::string_view kLanguageMacro = "__OPENCL_C_VERSION__";

DeviceMacros macros_of_any_device();
/// Throws Error.
DeviceMacros macros_of(const Dispatch& cl, cl_device_id device, const Quirks& quirks);

}  // namespace clkiln::cl

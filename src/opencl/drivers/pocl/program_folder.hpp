// A driver that keeps each program in a folder of its own cache: the bitcode, and a library for
// each kernel and shape that has been launched. No document promises the layout, so whatever is not
// as expected counts as absent.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "base/path.hpp"
#include "opencl/cl/dispatch.hpp"
#include "opencl/drivers/quirks.hpp"

namespace clkiln::pocl {

/// Libraries by their names in a program's folder, which are "KERNEL/SHAPE/KERNEL.so".
using LaunchCode = std::map<std::string, std::string>;

inline constexpr std::string_view kBitcodeFile = "program.bc";
inline constexpr std::size_t kLargestLaunchCode = std::size_t{64} << 20;  ///< For one library.

/// Two letters, a slash and 37 letters.
bool is_folder_name(std::string_view name);
std::string folder_name_from(const base::Digest& digest);
/// The last two steps of its path.
std::string name_of_folder(const base::Path& folder);
/// No such name leads out of a folder, or is too long for the driver.
bool is_launch_code_name(std::string_view name);

/// The folder of a program that was last built for `device`, or for that and its twins. Empty if it
/// is not known. Throws cl::Error.
base::Path folder_of(const cl::Dispatch& cl, cl_program program, cl_device_id device,
                     const cl::Quirks& quirks);

/// Throws os::Error.
std::set<std::string> list_launch_code(const base::Path& folder);

/// The shape of the library that serves every launch.
inline constexpr const char* kGenericShape = "0-0-0";
bool is_generic(std::string_view launch_code_name);
/// The name of a library, and the symbol that the driver seeks in it.
std::string launch_code_name(std::string_view kernel, std::string_view shape);
std::string launch_symbol(std::string_view kernel);

}  // namespace clkiln::pocl

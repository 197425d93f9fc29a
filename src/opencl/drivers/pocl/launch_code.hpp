// Launch code as a supplement holds it.
#pragma once

#include "core/store/entry.hpp"
#include "opencl/drivers/pocl/program_folder.hpp"

namespace clkiln::pocl {

base::Packed pack_launch_code(const LaunchCode& code);
/// Throws base::FormatError.
LaunchCode unpack_launch_code(const base::Packed& packed);
/// What the entry has gained. Throws base::FormatError.
LaunchCode launch_code_of(const store::Entry& entry);

inline constexpr std::size_t kMostLaunchFiles = 256;
/// Whether a supplement that holds this takes no more. Every hit unpacks all of it.
bool is_full(const LaunchCode& code);

}  // namespace clkiln::pocl

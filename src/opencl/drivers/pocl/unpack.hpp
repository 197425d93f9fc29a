// The driver writes each file of a binary with a sync, and aborts if one does not fit. So a hit
// puts the bitcode and the launch code in place first, and the driver then passes over it.
#pragma once

#include "opencl/drivers/pocl/folder_binary.hpp"

namespace clkiln::pocl {

/// Into the program's folder in the driver's cache. Launch code that cannot go there is taken out
/// of the binary, and the driver compiles it if it is launched. Returns whether the binary has kept
/// all.
bool unpack_ahead(FolderBinary& binary, const cl::Quirks& quirks);

}  // namespace clkiln::pocl

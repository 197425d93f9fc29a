// The driver writes each file of a binary with a sync, and aborts if one does not fit. So a hit
// puts the bitcode and the launch code in place first, and the driver then passes over it.
#pragma once

#include "core/store/entry.hpp"
#include "opencl/drivers/pocl/folder_binary.hpp"

namespace clkiln::pocl {

/// Into the program's folder in the driver's cache. Launch code that cannot go there is taken out
/// of the binary, and the driver compiles it if it is launched. Returns whether the binary has kept
/// all. Throws base::Error if the bitcode cannot go there: the driver would load the program all
/// the same, and launch nothing.
bool unpack_ahead(FolderBinary& binary, const cl::Quirks& quirks);

/// The name of the folder to unpack an entry in. Launch code stays there, so what other hosts have
/// made gets a folder for each set of signers, which is left behind when one of them is revoked.
std::string folder_for(const store::Entry& entry, std::string_view own_folder);

}  // namespace clkiln::pocl

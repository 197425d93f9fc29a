// Where the dynamic linker would find a library, worked out without loading anything.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clkiln::base {

/// What a program or library asks of the dynamic linker.
struct Linkage {
  std::vector<std::string> needed;
  std::vector<std::string> rpath;    ///< Folders searched before LD_LIBRARY_PATH.
  std::vector<std::string> runpath;  ///< Folders searched after it.
};

/// Empty for a script, for a file that cannot be read, and for another machine's ELF.
Linkage linkage_of(const std::string& path);

/// The files that the linker would try for `name` on behalf of `linkage`, in its order. Each exists
/// and is ELF for this machine.
std::vector<std::string> library_candidates(std::string_view name, const Linkage& linkage);

}  // namespace clkiln::base

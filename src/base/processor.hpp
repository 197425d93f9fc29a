#pragma once

#include <string>

namespace clkiln::base {

/// The instruction sets that this processor and kernel allow, as text. Leaves out what a microcode
/// update or a hypervisor changes without changing compiled code.
std::string processor_features();

}  // namespace clkiln::base

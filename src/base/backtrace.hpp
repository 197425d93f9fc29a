#pragma once

#include <string>

namespace clkiln::base {

/// The calling thread's stack, a frame to a line. A function has its name only if its program or
/// library exports it; otherwise the line gives the offset for addr2line.
std::string backtrace();

}  // namespace clkiln::base

#pragma once

#include <string>

#include "clkiln/clkiln.h"
#include "opencl/cl/dispatch.hpp"

namespace clkiln::api {

/// A call that is refused before any build. At the C edge it becomes a status and a message.
struct Refusal : cl::Error {
  Refusal(cl_int status, const std::string& message) : Error(status, message) {}
};

[[noreturn, gnu::noinline]] inline void refuse(cl_int status, const char* message) {
  throw Refusal(status, message);
}

/// Refuses with `status` unless `holds`. It is small, for a hit passes several.
inline void require(bool holds, cl_int status, const char* message) {
  if (!holds) refuse(status, message);
}

}  // namespace clkiln::api

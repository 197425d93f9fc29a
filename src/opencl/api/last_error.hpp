#pragma once

#include "clkiln/clkiln.h"

namespace clkiln::api {

/// Makes `message` the calling thread's last error, and returns `status`.
cl_int fail(cl_int status, const char* message) noexcept;

const char* last_error() noexcept;

}  // namespace clkiln::api

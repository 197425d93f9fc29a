#pragma once

#include <cerrno>
#include <string_view>
#include <system_error>

#include "base/text.hpp"

namespace clkiln::base {

/// Throws "cannot <action> <subject>: <the system's reason>".
[[noreturn]] inline void fail(std::string_view action, std::string_view subject,
                              int error = errno) {
  throw std::system_error(error, std::generic_category(), concat("cannot ", action, " ", subject));
}

/// Repeats a system call that a signal interrupted.
template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

}  // namespace clkiln::base

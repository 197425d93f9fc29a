// OpenCL's clGet*Info calls as values. `function` is the call and `arguments` are those before the
// size: `text(cl.clGetDeviceInfo, device, CL_DEVICE_NAME)`.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "opencl/cl/dispatch.hpp"

namespace clkiln::cl {

/// What the driver replied, an error included.
struct Answer {
  cl_int status = CL_SUCCESS;
  std::string bytes;  ///< Exactly as given: a string has its final NUL.

  bool operator==(const Answer&) const = default;
  /// Up to the first NUL.
  [[nodiscard]] std::string text() const { return bytes.substr(0, bytes.find('\0')); }
  template <class T>
  [[nodiscard]] std::vector<T> items() const {
    constexpr std::size_t kItemSize = sizeof(T[1]);
    std::vector<T> all(bytes.size() / kItemSize);
    if (!all.empty()) std::memcpy(all.data(), bytes.data(), all.size() * kItemSize);
    return all;
  }
};

template <class Function, class... Arguments>
Answer ask(Function function, Arguments... arguments) {
  if (function == nullptr) return {CL_INVALID_OPERATION, {}};
  Answer answer;
  std::size_t size = 0;
  answer.status = function(arguments..., 0, nullptr, &size);
  if (answer.status != CL_SUCCESS || size == 0) return answer;
  answer.bytes.resize(size);
  answer.status = function(arguments..., size, answer.bytes.data(), nullptr);
  if (answer.status != CL_SUCCESS) answer.bytes.clear();
  return answer;
}

/// Throws Error, as do `value` and `list`.
template <class Function, class... Arguments>
std::string text(Function function, Arguments... arguments) {
  const Answer answer = ask(function, arguments...);
  check("a query", answer.status);
  return answer.text();
}

template <class T, class Function, class... Arguments>
T value(Function function, Arguments... arguments) {
  T result[1] = {};
  check("a query", function(arguments..., sizeof result, result, nullptr));
  return result[0];
}

template <class T, class Function, class... Arguments>
std::vector<T> list(Function function, Arguments... arguments) {
  const Answer answer = ask(function, arguments...);
  check("a query", answer.status);
  return answer.items<T>();
}

}  // namespace clkiln::cl

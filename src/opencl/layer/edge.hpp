// The conventions of OpenCL's C interface.
#pragma once

#include <cstddef>
#include <cstring>
#include <exception>
#include <tuple>
#include <type_traits>

#include "opencl/cl/query.hpp"
#include "os/host.hpp"

namespace clkiln::layer {

/// What an OpenCL function with these arguments returns to report `status`.
template <class Result, class... Arguments>
Result failure(cl_int status, [[maybe_unused]] Arguments... arguments) {
  if constexpr (std::is_same_v<Result, cl_int>) {
    return status;
  } else {
    const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple<Arguments...>(arguments...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
      if (last != nullptr) *last = status;
    }
    return Result();
  }
}

template <auto Function>
struct Guarded;

/// `Guarded<f>::call` is `f`, but lets no exception and no change of errno reach the application.
template <class Result, class... Arguments, Result (*Function)(Arguments...)>
struct Guarded<Function> {
  static Result CL_API_CALL call(Arguments... arguments) {
    const os::CallerGuard caller_guard;
    try {
      return Function(arguments...);
    } catch (const cl::Error& error) {
      return failure<Result>(error.status(), arguments...);
    } catch (const std::exception&) {
      return failure<Result>(CL_OUT_OF_HOST_MEMORY, arguments...);
    }
  }
};

/// Where a clGet*Info call wants its answer.
struct Reply {
  std::size_t size;
  void* value;
  std::size_t* size_out;

  /// Succeeds if there is room for `needed` bytes, or only the size is wanted.
  [[nodiscard]] cl_int reserve(std::size_t needed) const {
    if (value != nullptr && size < needed) return CL_INVALID_VALUE;
    if (size_out != nullptr) *size_out = needed;
    return CL_SUCCESS;
  }

  [[nodiscard]] cl_int bytes(const void* data, std::size_t length) const {
    const cl_int status = reserve(length);
    if (status == CL_SUCCESS && value != nullptr && length > 0) std::memcpy(value, data, length);
    return status;
  }

  [[nodiscard]] cl_int answer(const cl::Answer& stored) const {
    if (stored.status != CL_SUCCESS) return stored.status;
    return bytes(stored.bytes.data(), stored.bytes.size());
  }

  [[nodiscard]] cl_int text(const char* string) const {
    return bytes(string, std::strlen(string) + 1);
  }

  template <class T>
  [[nodiscard]] cl_int scalar(T item) const {
    return bytes(&item, sizeof(T[1]));
  }
};

}  // namespace clkiln::layer

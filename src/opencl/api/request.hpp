// Reading and checking the structs that the application hands in.
#pragma once

#include <span>
#include <string_view>

#include "clkiln/clkiln.h"

namespace clkiln::api {

inline bool present(const clkiln_text& text) {
  return text.data != nullptr;
}

/// Empty if the text is absent.
inline std::string_view view(const clkiln_text& text) {
  return present(text) ? std::string_view(text.data, text.size) : std::string_view();
}

inline std::span<const clkiln_define> defines_of(const clkiln_request& request) {
  return {request.defines, request.define_count};
}

inline std::span<const clkiln_constant> constants_of(const clkiln_request& request) {
  return {request.constants, request.constant_count};
}

inline std::span<const clkiln_header> headers_of(const clkiln_request& request) {
  return {request.headers, request.header_count};
}

inline std::string_view view(const clkiln_constant& constant) {
  return {static_cast<const char*>(constant.value), constant.size};
}

/// The application's struct as this release knows it. Refuses one that is smaller than the first
/// release's, or that sets a field of a later one.
clkiln_config readable(const clkiln_config* config);

/// The same, in `room` if the request is of an earlier release. Also refuses what a lookup could
/// not read safely. Cheap enough for a hit.
const clkiln_request& readable(const clkiln_request* request, clkiln_request& room);

/// Refuses all else that is wrong with a request.
void validate(const clkiln_request& request);
void validate_options(const clkiln_text& options);

struct Precision {
  cl_uint value;
  std::string_view name;
  std::string_view extension;  ///< That it needs, if any.
  cl_int unsupported;          ///< The status on a device without that.
};

/// Null for 0, and for a value that is no precision.
const Precision* find_precision(cl_uint value);

}  // namespace clkiln::api

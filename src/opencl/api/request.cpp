#include "opencl/api/request.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <string>

#include "base/text.hpp"
#include "opencl/api/refusal.hpp"

namespace clkiln::api {
namespace {

constexpr std::array<Precision, 5> kPrecisions = {{
    {CLKILN_PRECISION_HALF, "half", "cl_khr_fp16", CLKILN_HALF_UNSUPPORTED},
    {CLKILN_PRECISION_SINGLE, "single", "", CL_SUCCESS},
    {CLKILN_PRECISION_DOUBLE, "double", "cl_khr_fp64", CLKILN_DOUBLE_UNSUPPORTED},
    {CLKILN_PRECISION_COMPLEX_SINGLE, "complex single", "", CL_SUCCESS},
    {CLKILN_PRECISION_COMPLEX_DOUBLE, "complex double", "cl_khr_fp64", CLKILN_DOUBLE_UNSUPPORTED},
}};

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool fits_identifier(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && fits_identifier(text);
}

bool is_one_line(std::string_view text) {
  return text.find_first_of(std::string_view("\n\r\0", 3)) == std::string_view::npos &&
         !base::trim(text).ends_with('\\');
}

[[noreturn]] void refuse_text(std::string_view what, std::string_view text, std::string_view why) {
  throw Refusal(CL_INVALID_VALUE, base::concat(what, " \"", base::printable(text), "\" ", why));
}

void validate_define(const clkiln_define& define) {
  const std::string_view name = view(define.name);
  if (!is_identifier(name.substr(0, name.find('('))) || !is_one_line(name)) {
    refuse_text("the define", name, "is not a macro's name; write NAME or NAME(parameters)");
  }
  if (!is_one_line(view(define.text))) {
    refuse_text("the value of the define", name, "is not one line; put it in a part of the source");
  }
}

/// `first` is the size that the struct had in the first release.
template <class Struct>
void copy_struct(const Struct& given, std::size_t first, std::string_view type, Struct& known) {
  constexpr std::size_t kLargestStruct = 4096;
  const std::size_t size = given.size;
  if (size < sizeof known && size != first) {
    throw Refusal(CL_INVALID_VALUE,
                  base::concat(type, "'s size is too small; set it to sizeof(", type, ")"));
  }
  const std::string_view bytes(reinterpret_cast<const char*>(&given),
                               std::min(size, kLargestStruct));
  if (size > kLargestStruct ||
      bytes.find_first_not_of('\0', sizeof known) != std::string_view::npos) {
    throw Refusal(CL_INVALID_VALUE,
                  base::concat(type, " is larger than this release knows; set its size to sizeof(",
                               type, "), or update the library"));
  }
  known = {};
  std::memcpy(&known, bytes.data(), std::min(size, sizeof known));
}

void validate_code(const clkiln_request& request) {
  const bool has_source = present(request.source) || request.write_source != nullptr;
  const bool is_link = request.input_count > 0;
  require(!present(request.il) || !(has_source || is_link), CL_INVALID_VALUE,
          "the request has IL and also a source or inputs; give one");
  require(!is_link || !has_source, CL_INVALID_VALUE,
          "the request has both a source and inputs; compile the source, and make it an input");
  if (present(request.il) || is_link) {
    require(is_link || request.il.size > 0, CL_INVALID_VALUE, "the IL is empty");
    require(request.define_count == 0 && request.precision == 0 && !present(request.routine) &&
                !present(request.device_type_prefix) && request.header_count == 0,
            CL_INVALID_VALUE,
            "defines, a precision, a routine, a prefix and headers need a source");
  } else if (request.write_source == nullptr) {
    require(!base::trim(view(request.source)).empty(), CL_INVALID_VALUE,
            "the source is empty; give its text, or a name and a callback that writes it");
  } else {
    require(!present(request.source), CL_INVALID_VALUE,
            "the request has both a source and a callback; give one");
    require(!view(request.name).empty(), CL_INVALID_VALUE,
            "the request has a callback but no name; give the name to find the program by");
  }
  require(request.constant_count == 0 || present(request.il), CL_INVALID_VALUE,
          "specialization constants need IL; for a source, use defines");
  require(!is_link || request.compile_only == CL_FALSE, CL_INVALID_VALUE,
          "a link cannot be compile_only; for a library, give the option -create-library");
  require(request.header_count == 0 || request.compile_only != CL_FALSE, CL_INVALID_VALUE,
          "headers need compile_only; for a build, give them as parts of the source");
  for (const clkiln_header& header : headers_of(request)) {
    require(!view(header.name).empty() && is_one_line(view(header.name)) && present(header.text),
            CL_INVALID_VALUE, "a header needs a name of one line, and a text");
  }
}

}  // namespace

clkiln_config readable(const clkiln_config* config) {
  clkiln_config known{};
  if (config != nullptr)
    copy_struct(*config, offsetof(clkiln_config, find_function), "clkiln_config", known);
  return known;
}

const clkiln_request& readable(const clkiln_request* request, clkiln_request& room) {
  if (request == nullptr) refuse(CL_INVALID_VALUE, "the request is null");
  if (request->size != sizeof room) {
    copy_struct(*request, offsetof(clkiln_request, il), "clkiln_request", room);
    request = &room;
  }
  require(request->defines != nullptr || request->define_count == 0, CL_INVALID_VALUE,
          "the request counts defines, but their array is null");
  require((request->constants != nullptr || request->constant_count == 0) &&
              (request->headers != nullptr || request->header_count == 0) &&
              (request->inputs != nullptr || request->input_count == 0),
          CL_INVALID_VALUE, "the request counts constants, headers or inputs whose array is null");
  for (const clkiln_constant& constant : constants_of(*request)) {
    require(constant.value != nullptr && constant.size > 0, CL_INVALID_VALUE,
            "a specialization constant has no value");
  }
  return *request;
}

void validate_options(const clkiln_text& options) {
  require(view(options).find('\0') == std::string_view::npos, CL_INVALID_BUILD_OPTIONS,
          "the options hold a NUL; leave the final one out of their size");
}

void validate(const clkiln_request& request) {
  validate_code(request);
  validate_options(request.options);
  for (const clkiln_define& define : defines_of(request)) validate_define(define);
  if (request.precision != 0 && find_precision(request.precision) == nullptr) {
    refuse_text("the precision", std::to_string(request.precision),
                "is unknown; use a CLKILN_PRECISION_* value, or 0 for none");
  }
  constexpr std::string_view kNotInMacro = "cannot be in a macro's name; use letters, digits and _";
  if (!fits_identifier(view(request.routine))) {
    refuse_text("the routine", view(request.routine), kNotInMacro);
  }
  if (const auto prefix = view(request.device_type_prefix);
      !prefix.empty() && !is_identifier(prefix)) {
    refuse_text("the device type prefix", prefix, kNotInMacro);
  }
}

const Precision* find_precision(cl_uint value) {
  const auto found = std::ranges::find(kPrecisions, value, &Precision::value);
  return found != kPrecisions.end() ? found : nullptr;
}

}  // namespace clkiln::api

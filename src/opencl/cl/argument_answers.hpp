// What a driver says of a kernel's arguments. A program has thousands of such answers and few
// applications want any, so they stay as an entry has them until one is asked for.
#pragma once

#include <array>
#include <string_view>

#include "base/bytes.hpp"
#include "base/shared_text.hpp"
#include "opencl/cl/query.hpp"

namespace clkiln::cl {

inline constexpr std::array<cl_kernel_arg_info, 5> kArgumentQueries = {
    CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_ACCESS_QUALIFIER, CL_KERNEL_ARG_TYPE_NAME,
    CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_ARG_NAME};

void write_answer(base::Writer& writer, const Answer& answer);
Answer read_answer(base::Reader& reader);

class ArgumentAnswers {
 public:
  ArgumentAnswers() = default;
  /// Throws Error.
  ArgumentAnswers(const Dispatch& cl, cl_kernel kernel);

  /// Copies nothing: `owner` holds the reader's bytes. Throws base::FormatError.
  static ArgumentAnswers read(base::Reader& reader, base::SharedText owner);
  void write(base::Writer& writer) const { writer.number(size_).raw(bytes_); }

  /// The number of arguments.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// For an argument that there is, and one of kArgumentQueries.
  [[nodiscard]] Answer at(std::size_t index, cl_kernel_arg_info query) const;
  /// Whether there is an argument, and the driver describes it.
  [[nodiscard]] bool has_info() const {
    return size_ > 0 && at(0, kArgumentQueries.front()).status == CL_SUCCESS;
  }

  bool operator==(const ArgumentAnswers& other) const { return bytes_ == other.bytes_; }

 private:
  std::size_t size_ = 0;
  base::SharedText owner_;
  std::string_view bytes_;
};

}  // namespace clkiln::cl

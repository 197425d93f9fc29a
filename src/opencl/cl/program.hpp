// Taking a program apart into what can be stored, and putting it together again.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/shared_text.hpp"
#include "opencl/cl/driver.hpp"
#include "opencl/cl/handle.hpp"
#include "opencl/cl/query.hpp"
#include "opencl/drivers/quirks.hpp"

namespace clkiln::cl {

// What a driver says of a kernel's arguments. A program has thousands of such answers and few
// applications want any, so they stay as an entry has them until one is asked for.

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

/// A program, and the status of the call that built, compiled, linked or loaded it. A failed build
/// has a program, for its log.
struct Built {
  cl_int status = CL_SUCCESS;
  Program program;
};

/// What a kernel built from source says of itself, and one loaded from a binary may not.
struct KernelFacts {
  std::string name;
  Answer attributes;
  ArgumentAnswers arguments;

  bool operator==(const KernelFacts&) const = default;
};

/// Null for no options, which is not the same to a driver as empty ones.
inline const char* options_pointer(const std::optional<std::string>& options) {
  return options ? options->c_str() : nullptr;
}

/// The kernels of an executable, in the driver's order. Throws Error, as does `binary_of`.
std::vector<KernelFacts> describe_kernels(const Dispatch& cl, cl_program program,
                                          const Quirks& quirks);

/// The device of each place in the driver's list of a program's binaries. `built` are the devices
/// of its last build.
std::vector<cl_device_id> binary_order(const Dispatch& cl, cl_program program,
                                       std::span<const cl_device_id> built);

/// `built` may be left out if the last build was for `device` alone.
std::string binary_of(const Dispatch& cl, cl_program program, cl_device_id device,
                      std::span<const cl_device_id> built = {});

/// One binary for each device. An executable still needs `build`.
Built create_from_binaries(const Dispatch& cl, cl_context context,
                           std::span<const cl_device_id> devices,
                           std::span<const std::string> binaries);

cl_int build(const Dispatch& cl, cl_program program, std::span<const cl_device_id> devices,
             const std::optional<std::string>& options);

/// A context of this one device. Throws Error.
Context create_context(const Dispatch& cl, cl_device_id device);

}  // namespace clkiln::cl

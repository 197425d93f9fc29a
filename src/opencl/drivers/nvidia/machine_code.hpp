// Machine code from a driver whose binaries are not yet that. Such a driver finishes the compile
// when it loads one, leaves the outcome in its own cache, and takes that outcome as a binary too.
// No document promises any of this, so whatever is not exactly as expected gives no machine code.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/path.hpp"
#include "base/time.hpp"
#include "opencl/cl/dispatch.hpp"
#include "opencl/drivers/quirks.hpp"

namespace clkiln::nvidia {

/// The ELF image in a file of the driver's cache, if the driver made it from `binary`.
std::optional<std::string_view> machine_code_in(std::string_view file, std::string_view binary);

/// A cache of the driver's. A file's name follows from its input, so no header is read twice.
class MachineCodeCache {
 public:
  /// One that is not private may be large, so only files of about the right size are read there.
  MachineCodeCache(base::Path folder, bool is_private)
      : folder_(std::move(folder)), is_private_(is_private) {}

  /// What the driver made from `binary`. Nothing if that was before `since`, or if there are
  /// several, as there are once the driver has loaded `binary` with different options. Throws
  /// os::Error.
  std::optional<std::string> find(std::string_view binary,
                                  const std::optional<std::string>& options, base::Time since = {});

 private:
  void read_headers();

  base::Path folder_;
  bool is_private_;
  std::map<base::Path, std::uint64_t> input_sizes_;
};

/// Whether two executables have the same kernels in the same order, with the same attributes,
/// arguments and limits. Throws Error.
bool have_same_kernels(const cl::Dispatch& cl, cl_device_id device, const cl::Quirks& quirks,
                       cl_program first, cl_program second);

}  // namespace clkiln::nvidia

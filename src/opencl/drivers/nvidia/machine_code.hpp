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
#include "core/store/store.hpp"
#include "opencl/build/entry.hpp"
#include "opencl/cl/dispatch.hpp"
#include "opencl/cl/identity.hpp"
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

// Having a worker add machine code to an entry.

/// What its task carries. It holds no source: the entry's binary is the input.
struct PendingMachineCode {
  std::string platform_name;  ///< For the quirks that apply before the driver is loaded.
  base::Digest device{};      ///< Its fingerprint.
  std::optional<std::string> options;
};

std::string encode_machine_code_task(const PendingMachineCode& pending);
/// Throws base::FormatError.
PendingMachineCode decode_machine_code_task(std::string_view payload);

/// Whether the entry lacks machine code, and should have some.
bool wants_machine_code(const settings::Settings& settings, const cl::Identity& device,
                        const opencl::Entry& entry);

/// An old entry may lack machine code because the setting was off or the card was busy, or because
/// every attempt fails. So it gets two attempts a week.
enum class Age { kNew, kOld };

/// For an entry on disk. Does nothing unless it wants machine code. A fault is recorded as an
/// error.
void queue_machine_code(store::Store& store, const cl::Identity& device, const opencl::Entry& entry,
                        const std::optional<std::string>& options, Age age);

}  // namespace clkiln::nvidia

// Having a worker add machine code to an entry.
#pragma once

#include "core/store/store.hpp"
#include "opencl/build/entry.hpp"
#include "opencl/cl/identity.hpp"

namespace clkiln::nvidia {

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

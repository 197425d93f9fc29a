// Asking the helper to add machine code to an entry.
#pragma once

#include <optional>
#include <string>

#include "cl/identity.hpp"
#include "engine/tiers.hpp"

namespace clkiln::engine {

/// The payload of a machine-code task. It holds no source: the entry's binary is the input.
struct PendingMachineCode {
  std::string platform_name;  ///< For the quirks that apply before the driver is loaded.
  base::Digest device{};      ///< Its fingerprint.
  std::optional<std::string> options;
};

std::string encode_machine_code_task(const PendingMachineCode& pending);
/// Throws base::FormatError.
PendingMachineCode decode_machine_code_task(std::string_view payload);

/// An old entry may lack machine code because the setting was off or the card was busy, or because
/// every try fails. So it gets two tries a week.
enum class Age { kNew, kOld };

/// Queues the task for an entry on disk, if it has no machine code and could have some. A fault is
/// recorded as an error and goes no further.
void request_machine_code(Tiers& tiers, const cl::Identity& device, const store::Entry& entry,
                          const std::optional<std::string>& options, Age age);

}  // namespace clkiln::engine

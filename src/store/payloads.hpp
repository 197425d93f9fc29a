// What each kind of task carries. An upload carries nothing. docs/formats.md gives the layouts.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "key/recipe.hpp"
#include "store/entry.hpp"
#include "store/symlinks.hpp"

namespace clkiln::store {

struct PendingCapture {
  std::string platform_name;  ///< For the quirks that apply before the driver is loaded.
  key::Recipe recipe;
  std::vector<std::string> input_binaries;  ///< Of a link.
  Entry entry;                              ///< With all but the binary.
  Symlinks symlinks;
  base::Path folder;  ///< The program's, in the driver's cache. Empty if it is not known.
  std::string salt;   ///< Of a compile whose inputs were those of the key.
};

/// It holds no source: the entry's binary is the input.
struct PendingMachineCode {
  std::string platform_name;  ///< As in PendingCapture.
  base::Digest device{};      ///< Its fingerprint.
  std::optional<std::string> options;
};

/// Its task has a key of its own, since each run and each folder may hold other launch code.
struct PendingLaunchCode {
  base::Path folder;   ///< The program's, in the driver's cache. Empty if it is not known.
  base::Digest key{};  ///< The entry's.
  std::optional<std::string> options;
  key::FloatModes float_modes;
};

// The decoders throw base::FormatError.
std::string encode_capture(const PendingCapture& capture);
PendingCapture decode_capture(std::string_view payload, const base::Digest& key);
std::string encode_machine_code_task(const PendingMachineCode& pending);
PendingMachineCode decode_machine_code_task(std::string_view payload);
std::string encode_launch_code_task(const PendingLaunchCode& pending);
PendingLaunchCode decode_launch_code_task(std::string_view payload);

}  // namespace clkiln::store

// A recording: all that a front needs to compile a program again, for any device.
// docs/dev/formats.md gives the layout.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/store/disk.hpp"
#include "os/host.hpp"

namespace clkiln::store {

inline constexpr std::uint64_t kRecordingVersion = 4;
inline constexpr std::size_t kMostExtras = 256;

/// A compiler's variable that the application has set for itself.
struct OwnVariable {
  base::Digest digest{};             ///< Of its value.
  std::optional<std::string> value;  ///< Only if its front would set it again.

  bool operator==(const OwnVariable&) const = default;
};
using OwnVariables = std::map<std::string, OwnVariable>;

/// Those of the `wanted` variables that this process was not started with. They have no values.
OwnVariables own_variables(const std::function<bool(std::string_view name)>& wanted);

struct Recording {
  std::string application;
  std::string name;               ///< For messages: its kernels, or its file.
  base::Duration compile_time{};  ///< On the device that it was recorded on.
  std::string recipe;             ///< As its front has encoded it, for `version`.
  std::string front;              ///< Empty before version 4, when there was only one.
  /// Of those inputs that are in the recipe, but not in the recording's id.
  base::Digest state{};
  OwnVariables variables;
  /// The front's names for what runs have compiled later on, as at a launch. They only grow.
  std::set<std::string> extras;
  std::uint64_t version = kRecordingVersion;

  /// As far as there is room. Returns whether any was new.
  bool add_extras(const std::set<std::string>& more);

  /// Of the state and the variables: a run that has others records again.
  [[nodiscard]] base::Digest conditions() const;
  /// Of the extras too. Two recordings with one id and one revision are as good as each other.
  [[nodiscard]] base::Digest revision() const;
};

/// A program has a recording for each of its conditions. The latest has the program's own id, which
/// orders name. The others, and all that an index lists, have this one.
base::Digest variant_id(const base::Digest& id, const base::Digest& conditions);

/// Throws base::TooLarge past kMaxEntrySize.
std::string encode_recording(const Recording& recording);
/// Throws base::FormatError.
Recording decode_recording(std::string_view bytes);
/// Nothing if there is none, or it is damaged. Throws os::Error.
std::optional<Recording> read_recording(const Disk& disk, const base::Digest& id, Disk::Use use);

/// What lies beside a recording that a run on this host has made. Its file's time is that of the
/// last such run; the recording's own moves when it is warmed, too.
struct RecordingUse {
  base::Digest conditions{};  ///< Zero if the recording lies under its variant's id.
  base::Digest revision{};
  std::set<base::Digest> destinations;  ///< Of the uploads that those runs have asked for.

  bool operator==(const RecordingUse&) const = default;
};

/// Nothing for a recording that has come from elsewhere. Throws os::Error, as does `write_use`.
std::optional<RecordingUse> read_use(const Disk& disk, const base::Digest& id);
void write_use(const Disk& disk, const base::Digest& id, const RecordingUse& use);

}  // namespace clkiln::store

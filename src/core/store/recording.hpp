// A recording: all that a front needs to compile a program again, for any device.
// docs/dev/formats.md gives the layout.
#pragma once

#include <string>

#include "core/store/store.hpp"

namespace clkiln::store {

inline constexpr std::uint64_t kRecordingVersion = 3;

struct Recording {
  std::string application;
  std::string name;               ///< For messages: its kernels, or its file.
  base::Duration compile_time{};  ///< On the device that it was recorded on.
  std::string recipe;             ///< As its front has encoded it, for `version`.
  std::uint64_t version = kRecordingVersion;
};

/// Throws base::TooLarge past kMaxEntrySize.
std::string encode_recording(const Recording& recording);
/// Throws base::FormatError.
Recording decode_recording(std::string_view bytes);

/// If the `record` setting is on, keeps the recording that `make` gives, or marks the one that is
/// there as used. A failure is recorded as an error.
void keep_recording(const Store& store, const base::Digest& id,
                    const std::function<Recording()>& make);

}  // namespace clkiln::store

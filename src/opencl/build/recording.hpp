// A recording: a resolved recipe with its headers, from which any device can be warmed.
// Its id is the recipe's fingerprint. docs/dev/formats.md gives the layout.
#pragma once

#include <string>
#include <string_view>

#include "base/time.hpp"
#include "core/store/recording.hpp"
#include "core/store/store.hpp"
#include "opencl/build/symlinks.hpp"

namespace clkiln::opencl {

struct Recording {
  scan::Recipe recipe;  ///< Resolved, with the content of its headers.
  Symlinks symlinks;
  std::string application;
  std::string name;               ///< For messages: its kernels, or its file.
  base::Duration compile_time{};  ///< On the device that it was recorded on.
  store::OwnVariables variables;
  std::set<std::string> launches;  ///< The names of the launch code that runs have needed.
};

/// Whether it is this front's.
bool is_opencl_recording(const store::Recording& recording);

/// As store::Recording holds it.
std::string encode_recipe(const scan::Recipe& recipe, const Symlinks& symlinks);
/// Throws base::FormatError for damage, for the recording of another id, and for a header that
/// is not the one that its key would stand for.
Recording decode_recording(const store::Recording& stored, const base::Digest& id);
inline Recording decode_recording(std::string_view bytes, const base::Digest& id) {
  return decode_recording(store::decode_recording(bytes), id);
}

/// If the `record` setting is on, keeps a resolved recipe that was built, or marks its recording as
/// used. A failure is recorded as an error.
void keep_recording(const store::Store& store, const scan::Recipe& recipe, const std::string& name,
                    base::Duration compile_time);

}  // namespace clkiln::opencl

// A recording: a resolved recipe with its headers, from which any device can be warmed.
// docs/formats.md gives the layout.
#pragma once

#include <string>
#include <string_view>

#include "base/time.hpp"
#include "engine/links.hpp"
#include "engine/tiers.hpp"
#include "key/recipe.hpp"

namespace clkiln::engine {

struct Recording {
  key::Recipe recipe;  ///< Resolved, with the content of its headers.
  Links links;
  std::string application;
  std::string name;               ///< For messages: its kernels, or its file.
  base::Duration compile_time{};  ///< On the device that it was recorded on.
};

/// What a recording is stored under: the recipe's key for no device at all.
base::Digest recording_id(const key::Recipe& recipe);

/// Throws std::length_error past store::kMaxEntrySize.
std::string encode_recording(const Recording& recording);
/// Throws base::FormatError for damage, for the recording of another id, and for a recipe whose
/// key would not stand for what gets compiled.
Recording decode_recording(std::string_view bytes, const base::Digest& id);

/// If the `record` setting is on, keeps a resolved recipe that was built, or marks its recording as
/// used. A failure is recorded as an error.
void keep_recording(const Tiers& tiers, const key::Recipe& recipe, const std::string& name,
                    base::Duration compile_time) noexcept;

}  // namespace clkiln::engine

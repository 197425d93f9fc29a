// NVRTC's steps of the engine's path.
#pragma once

#include <optional>

#include "core/engine/engine.hpp"
#include "core/key/bypass.hpp"
#include "nvrtc/guest/library.hpp"

namespace clkiln::nvrtc {

/// Reads the settings at the first call.
engine::Engine& the_engine();

struct Compiled {
  Status status = kSuccess;
  /// For a hit. NVRTC's own program has then not been compiled.
  std::optional<Result> stored;
};

/// Compiles the program or finds it in the cache, and records which. Throws only if NVRTC has not
/// been asked to compile.
Compiled compile_cached(const Library& library, Handle program, const Request& request);

void record_bypass(const Library& library, const Request& request, const key::Bypass& bypass,
                   base::Duration elapsed) noexcept;

}  // namespace clkiln::nvrtc

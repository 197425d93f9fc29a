// An application's compile.
#pragma once

#include "core/engine/engine.hpp"
#include "core/key/bypass.hpp"
#include "nvrtc/build/program_build.hpp"

namespace clkiln::nvrtc {

/// Reads the settings at the first call.
engine::Engine& the_engine();

/// Compiles the program or finds it in the cache, and records which. Throws only if NVRTC has not
/// been asked to compile.
Compiled compile_cached(const Library& library, Handle program, const Request& request);

void record_bypass(const Library& library, const Request& request, const key::Bypass& bypass,
                   base::Duration elapsed) noexcept;

}  // namespace clkiln::nvrtc

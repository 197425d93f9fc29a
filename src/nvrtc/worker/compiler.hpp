#pragma once

#include "core/service/worker_process.hpp"

namespace clkiln::nvrtc {

/// Compiles recordings with the NVRTC that its setup names. `scratch` is this worker's own folder.
std::unique_ptr<service::Compiler> make_compiler(const settings::Settings& settings,
                                                 const base::Path& scratch);

}  // namespace clkiln::nvrtc

// OpenCL's part of a worker.
#pragma once

#include "core/service/worker_process.hpp"

namespace clkiln::worker {

/// `scratch` is the worker's own folder.
std::unique_ptr<service::Compiler> make_opencl_compiler(const settings::Settings& settings,
                                                        const base::Path& scratch);

}  // namespace clkiln::worker

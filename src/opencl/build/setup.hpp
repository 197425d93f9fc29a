// How a worker comes to see the drivers as an application does.
#pragma once

#include "core/store/queue.hpp"
#include "settings/settings.hpp"

namespace clkiln::opencl {

inline constexpr std::string_view kFront = "opencl";

/// The whole of OPENCL_LAYERS: ocl-icd cuts that variable short where it stands.
inline constexpr const char* kLayerListVariable = "CLKILN_LAYER_LIST";
/// The application's loader and driver. It may have found them by its own RPATH, as in a conda
/// environment, where a worker would find others.
inline constexpr const char* kLoaderVariable = "CLKILN_APPLICATION_LOADER";
inline constexpr const char* kDriverVariable = "CLKILN_APPLICATION_DRIVER";

/// As service::IsFrontVariable says.
bool is_front_variable(std::string_view name);

/// With just the layers that lie below clkiln, and no variable that would have a driver write to
/// the application's files. `driver` is its library, if one is known.
store::Setup setup_for(const settings::Settings& settings, const base::Path& driver = {});

}  // namespace clkiln::opencl

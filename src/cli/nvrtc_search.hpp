// For `doctor`, `fingerprint` and `warm`, which have no application to show them its NVRTC.
#pragma once

#include <vector>

#include "base/path.hpp"
#include "settings/settings.hpp"

namespace clkiln::cli {

struct NvrtcSearch {
  /// Those of the active conda or Python environment and of LD_LIBRARY_PATH; or else the system's.
  std::vector<base::Path> libraries;
  /// Not so for the system's on a machine without NVIDIA's driver: toolkits come with much else.
  bool is_in_use = false;
};

NvrtcSearch find_nvrtc(const settings::Settings& settings);

/// Where Python would look for packages in this environment.
std::vector<std::string> python_package_folders();

}  // namespace clkiln::cli

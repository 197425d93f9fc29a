#include "opencl/build/setup.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "core/service/client/launch.hpp"
#include "opencl/cl/loader_search.hpp"
#include "opencl/drivers/quirks.hpp"
#include "os/system.hpp"

namespace clkiln::opencl {

bool is_front_variable(std::string_view name) {
  // The loader in PyOpenCL's wheel looks for drivers in that home.
  static constexpr auto kNames = std::to_array<std::string_view>(
      {kLayerListVariable, kLoaderVariable, kDriverVariable, "PYOPENCL_HOME", "OPENCL_LAYERS",
       "OPENCL_LAYER_PATH", "OPENCL_VENDOR_PATH"});
  return std::ranges::count(kNames, name) > 0 || name.starts_with("OCL_ICD_") ||
         cl::is_driver_variable(name) || cl::names_driver_output(name);
}

store::Setup setup_for(const settings::Settings& settings, const base::Path& driver) {
  os::Environment variables = os::variables_where([](std::string_view name) {
    return is_front_variable(name) && name != kLayerListVariable && !cl::names_driver_output(name);
  });
  if (cl::layers_are_known()) {
    std::vector<std::string> layers;
    for (const base::Path& layer : cl::layers_for_a_worker()) layers.push_back(layer.string());
    variables["OPENCL_LAYERS"] = base::join(layers, os::kListSeparator);
    if (layers.empty()) variables.erase("OPENCL_LAYERS");
  }
  if (const base::Path loader = cl::loaded_loader(); !loader.empty())
    variables[kLoaderVariable] = loader.string();
  if (!driver.empty()) variables[kDriverVariable] = driver.string();
  return service::make_setup(settings, std::string(kFront), std::move(variables));
}

}  // namespace clkiln::opencl

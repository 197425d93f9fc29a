#include "base/file.hpp"
#include "cl/loader_search.hpp"
#include "cli/doctor/checkup.hpp"
#include "cli/run/way_in.hpp"
#include "engine/helper.hpp"

namespace clkiln::cli {

Checks check_loader(const base::Settings& settings) {
  const std::string loader = cl::find_loader(cl::kLoaderNames.front(), {});
  if (loader.empty()) {
    return {
        fault("loader", "there is no libOpenCL.so.1", "install one, such as ocl-icd-libopencl1")};
  }
  const base::Environment way = way_in("", "");
  const bool adds_shim = way.contains("LD_LIBRARY_PATH");
  std::string text = loader + " ignores layers, so clkiln comes in by the shim";
  if (cl::takes_layers(loader)) {
    text = loader + (adds_shim ? " takes layers, but libOpenCL.so does not: the shim is used too"
                               : " takes layers, so clkiln comes in as a layer");
  }
  Checks checks = {passed("loader", text)};

  const bool is_on = base::get_variable(engine::kLayerListVariable) == way.at("OPENCL_LAYERS") ||
                     base::get_variable("OPENCL_LAYERS") == way.at("OPENCL_LAYERS");
  checks.push_back(is_on ? passed("loader", "clkiln is on for every command of this shell")
                         : noted("loader",
                                 "in this shell only commands under clkiln run are cached; "
                                 "eval \"$(clkiln env)\" caches all"));
  if (!settings.helper.empty() && !base::can_execute(settings.helper)) {
    checks.push_back(fault("helper", settings.helper + " cannot be run",
                           "set helper to the clkiln command, or unset it"));
  }
  return checks;
}

}  // namespace clkiln::cli

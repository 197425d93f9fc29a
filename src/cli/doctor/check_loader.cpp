#include "cli/doctor/checkup.hpp"
#include "cli/run/interception.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/cl/loader_search.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "settings/advice.hpp"

namespace clkiln::cli {
namespace {

/// Where the shim can stand in.
Check check_way_in(const std::string& loader, const os::Environment& way) {
  const bool adds_shim = way.contains("LD_LIBRARY_PATH");
  std::string text =
      loader +
      " ignores OpenCL layers, so clkiln puts a libOpenCL of its own, the shim, in front of it";
  if (cl::takes_layers(loader)) {
    text = loader +
           (adds_shim
                ? " supports OpenCL layers, but libOpenCL.so does not, so clkiln also uses its shim"
                : " supports OpenCL layers, so clkiln runs as one");
  }
  return passed("loader", text);
}

/// Where it cannot.
Checks check_layers(const std::string& loader) {
  const std::optional<base::Error> obstacle = obstacle_to_layer("");
  if (obstacle && !cl::takes_layers(loader)) return {fault_from("loader", *obstacle, "")};
  return {passed("loader", loader + " supports OpenCL layers, so clkiln runs as one"),
          obstacle ? noted("loader", obstacle->cause(), obstacle->advice())
                   : noted("loader",
                           "in an elevated process the loader ignores OPENCL_LAYERS, so programs "
                           "that run as administrator are not cached")};
}

}  // namespace

Checks check_loader(const settings::Settings& settings, Check::Status if_absent) {
  const std::string loader = cl::find_loader(os::kLoaderNames.front(), {}).string();
  if (loader.empty()) {
    return {{if_absent, "loader",
             base::concat("no OpenCL loader (", os::kLoaderNames.front(), ") is installed"),
             std::string(settings::kHowToGetLoader)}};
  }
  const os::Environment way = interception_variables("", "");
  Checks checks = os::kHasShim ? Checks{check_way_in(loader, way)} : check_layers(loader);
  if (checks.front().status == Check::Status::kFault) return checks;

  const bool is_on = os::get_variable(opencl::kLayerListVariable) == way.at("OPENCL_LAYERS") ||
                     os::get_variable("OPENCL_LAYERS") == way.at("OPENCL_LAYERS");
  checks.push_back(
      is_on ? passed("loader", "clkiln is on for every command of this shell")
            : noted("loader",
                    base::concat("in this shell only commands under clkiln run are cached; ",
                                 settings::kHowToTurnOn, " caches every command")));
  if (!settings.helper.empty() && !os::can_execute(settings.helper)) {
    checks.push_back(fault("helper", base::concat(settings.helper, " cannot be run"),
                           "set helper to the clkiln command, or unset it"));
  }
  return checks;
}

}  // namespace clkiln::cli

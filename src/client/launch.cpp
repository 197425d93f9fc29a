#include "client/launch.hpp"

#include "base/text.hpp"
#include "cl/layers.hpp"
#include "cl/loader_search.hpp"
#include "cl/quirks.hpp"
#include "os/file.hpp"
#include "os/module.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"
#include "store/event_log.hpp"

namespace clkiln::client {

base::Path find_helper(const settings::Settings& settings) {
  if (!os::kHasHelper || os::is_set_uid()) return {};
  if (!settings.helper.empty()) return os::can_execute(settings.helper) ? settings.helper : "";
  static const char kMarker = 0;
  const base::Path folder = base::parent_of(os::real_path(os::library_holding(&kMarker)));
  // From the library, from the layer one folder further down, and from a program beside it. The
  // build tree has the plain layout whatever the installation's is.
  for (const char* way :
       {CLKILN_LIB_TO_BIN, ("../" CLKILN_LIB_TO_BIN), "../bin", "../../bin", "."}) {
    const base::Path path = folder / way / "clkiln";
    if (os::can_execute(path)) return os::real_path(path);
  }
  const std::string folders = os::get_variable("PATH").value_or("");
  for (const std::string_view each : base::split(folders, os::kListSeparator)) {
    // A relative one would run whatever lies where the application happens to work.
    base::Path path = base::Path(each) / "clkiln";
    if (path.is_absolute() && os::can_execute(path)) return path;
  }
  return {};
}

base::Error lack_of_helper(std::string_view what, const std::string& advice) {
  return base::Error(base::concat(what, " is not available on ", os::kSystemName), advice);
}

base::Error lack_of_remotes() {
  return lack_of_helper("remote", "unset it, and share entries with clkiln export and import");
}

os::Environment helper_environment() {
  os::Environment variables =
      os::variables_where([](std::string_view name) { return !cl::names_driver_output(name); });
  variables.erase(kLayerListVariable);
  if (cl::layers_are_known()) {
    std::vector<std::string> layers;
    for (const base::Path& layer : cl::layers_for_a_worker()) layers.push_back(layer.string());
    variables["OPENCL_LAYERS"] = base::join(layers, os::kListSeparator);
    if (layers.empty()) variables.erase("OPENCL_LAYERS");
  }
  if (const base::Path loader = cl::loaded_loader(); !loader.empty()) {
    variables[kLoaderVariable] = loader.string();
  }
  return variables;
}

os::Launch helper_launch(const base::Path& helper, const settings::Settings& settings,
                         const std::string& role) {
  os::Launch launch{{helper.string(), "helper", role}, settings::to_environment(settings)};
  launch.environment[store::kRunVariable] = store::run_id();
  launch.environment.merge(helper_environment());
  launch.environment.emplace(kHelperVariable, "1");
  return launch;
}

}  // namespace clkiln::client

#include "cli/activation.hpp"

#include "base/install.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "engine/helper.hpp"

namespace clkiln::cli {
namespace {

constexpr const char* kLayerFile = "libclkiln-layer.so";

/// The loader calls the last layer first, so the others stay between clkiln and the driver.
std::string with_layer_last(const std::string& layers) {
  const std::string layer = base::installed_module(kLayerFile);
  if (layer.empty()) {
    throw std::runtime_error(base::concat(kLayerFile, " is missing; install clkiln again"));
  }
  if (base::contains(layer, ":")) {
    throw std::runtime_error("the loader cannot take " + layer +
                             "; move it to a path with no colon");
  }
  std::string list;
  for (const std::string_view other : base::split(layers, ":")) {
    if (base::file_name_of(other) != kLayerFile) list += base::concat(other, ":");
  }
  return list + layer;
}

/// Those from flags, and paths that would mean another place after a change of folder.
base::Environment settings_to_pass_on(const base::LoadedSettings& settings) {
  base::Environment variables;
  for (const auto& [name, origin] : settings.origins) {
    const base::Setting& setting = *base::find_setting(name);
    const std::string value = setting.print(settings.values);
    const bool is_relative_path = origin == setting.variable() && setting.value_name == "PATH" &&
                                  base::get_variable(origin) != value;
    if (origin == setting.flag() || is_relative_path) variables[setting.variable()] = value;
  }
  return variables;
}

}  // namespace

Option via_option() {
  return {"--via", "WAY", "How clkiln gets between the application and the driver", {"layer"}};
}

base::Environment activation(const Invocation& invocation) {
  base::Environment variables = settings_to_pass_on(invocation.settings);
  const std::string layers = with_layer_last(base::get_variable("OPENCL_LAYERS").value_or(""));
  variables["OPENCL_LAYERS"] = layers;
  variables[engine::kLayerListVariable] = layers;
  return variables;
}

}  // namespace clkiln::cli

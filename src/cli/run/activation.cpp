#include "cli/run/activation.hpp"

#include "cli/run/interception.hpp"

namespace clkiln::cli {
namespace {

/// Those from flags, and paths that would mean another place after a change of folder.
os::Environment settings_to_pass_on(const settings::LoadedSettings& settings) {
  os::Environment variables;
  for (const auto& [name, origin] : settings.origins) {
    const settings::Setting& setting = *settings::find_setting(name);
    const std::string value = setting.print(settings.values);
    const bool is_relative_path = origin == setting.variable() && setting.value_name == "PATH" &&
                                  os::get_variable(origin) != value;
    if (origin == setting.flag() || is_relative_path) variables[setting.variable()] = value;
  }
  return variables;
}

}  // namespace

Option via_option() {
  return {"--via",
          "WAY",
          "How to get between application and driver; by default, whichever works",
          {"layer", "shim"}};
}

os::Environment activation(const Invocation& invocation) {
  const std::string program = invocation.operands.empty() ? "" : invocation.operands.front();
  os::Environment variables = interception_variables(invocation.value("--via"), program);
  if (invocation.settings.values.nvrtc) add_nvrtc_front(variables);
  variables.merge(settings_to_pass_on(invocation.settings));
  return variables;
}

}  // namespace clkiln::cli

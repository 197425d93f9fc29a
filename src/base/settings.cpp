#include "base/settings.hpp"

#include <stdexcept>

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/settings_file.hpp"
#include "base/text.hpp"

namespace clkiln::base {
namespace {

/// As the XDG specification has it, a relative path in the variable does not count.
std::string xdg_folder(const std::string& variable, std::string_view in_home) {
  const std::string folder = get_variable(variable).value_or("");
  if (folder.starts_with('/')) return join_path(folder, "clkiln");
  const std::string home = home_folder();
  return home.starts_with('/') ? join_path(home, concat(in_home, "/clkiln")) : "";
}

void apply_value(LoadedSettings& loaded, std::string_view name, std::string_view text,
                 const std::string& folder, const std::string& origin) {
  const Setting* setting = find_setting(name);
  if (setting == nullptr) {
    loaded.problems.push_back(concat(unknown_setting_message(name), " (", origin, ")"));
    return;
  }
  try {
    setting->parse(loaded.values, text, folder);
    loaded.origins[std::string(setting->name)] = origin;
  } catch (const std::invalid_argument& error) {
    loaded.problems.push_back(concat(setting->name, ": ", error.what(), " (", origin, ")"));
  }
}

void apply_file(LoadedSettings& loaded, const std::string& path) {
  constexpr std::size_t kMaxFileSize = 1 << 20;
  if (path.empty() || path == "/dev/null") return;
  std::string text;
  try {
    text = read_file(path, kMaxFileSize).value_or("");
  } catch (const std::exception& error) {
    loaded.problems.emplace_back(error.what());
  }
  if (text.empty()) return;
  for (const SettingLine& line : parse_settings_file(text)) {
    const std::string origin = concat(path, ", line ", std::to_string(line.line));
    if (line.problem.empty()) {
      apply_value(loaded, line.name, line.value, parent_of(path), origin);
    } else {
      loaded.problems.push_back(
          concat(line.name, line.name.empty() ? "" : ": ", line.problem, " (", origin, ")"));
    }
  }
}

std::string path_from_variable(const std::string& variable, const std::string& otherwise) {
  const std::string path = get_variable(variable).value_or("");
  return path.empty() ? otherwise : join_path(working_folder(), path);
}

}  // namespace

Settings default_settings() {
  Settings settings;
  for (const Setting& setting : all_settings()) setting.parse(settings, setting.default_value, "");
  settings.dir = xdg_folder("XDG_CACHE_HOME", ".cache");
  return settings;
}

LoadedSettings load_settings(const std::map<std::string, std::string>& flags) {
  LoadedSettings loaded{default_settings()};
  apply_file(loaded, system_settings_path());
  apply_file(loaded, user_settings_path());

  const std::string here = working_folder();
  for (const Setting& setting : all_settings()) {
    const auto text = get_variable(setting.variable());
    // An empty variable clears a setting that can be empty, and is no word on any other.
    const bool can_be_empty = setting.default_value.empty() && setting.name != "dir";
    if (text && (can_be_empty || !text->empty())) {
      apply_value(loaded, setting.name, *text, here, setting.variable());
    }
  }
  for (const auto& [name, text] : flags) {
    const Setting* setting = find_setting(name);
    apply_value(loaded, name, text, here, setting != nullptr ? setting->flag() : name);
  }
  if (loaded.values.dir.empty()) loaded.values.dir = default_settings().dir;
  return loaded;
}

std::string user_settings_path() {
  const std::string folder = xdg_folder("XDG_CONFIG_HOME", ".config");
  return path_from_variable("CLKILN_CONFIG", folder.empty() ? "" : folder + "/config.toml");
}

std::string system_settings_path() {
  return path_from_variable("CLKILN_SYSTEM_CONFIG", "/etc/clkiln/config.toml");
}

Environment to_environment(const Settings& settings) {
  Environment variables;
  for (const Setting& setting : all_settings()) {
    variables[setting.variable()] = setting.print(settings);
  }
  return variables;
}

}  // namespace clkiln::base

#include "settings/settings.hpp"

#include "base/path.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "os/text.hpp"
#include "settings/file.hpp"
#include "settings/values.hpp"

namespace clkiln::settings {
namespace {

/// Empty if `folder` is.
base::Path inside(const base::Path& folder, const base::Path& name) {
  return folder.empty() ? folder : folder / name;
}

void apply_value(LoadedSettings& loaded, std::string_view name, std::string_view text,
                 const base::Path& folder, const std::string& origin) {
  const Setting* setting = find_setting(name);
  if (setting == nullptr) {
    loaded.problems.push_back(base::concat(unknown_setting_message(name), " (", origin, ")"));
    return;
  }
  if (const auto problem = setting->assign(loaded.values, text, folder)) {
    loaded.problems.push_back(
        base::concat(setting->name, ": ", problem->what(), " (", origin, ")"));
  } else {
    loaded.origins[std::string(setting->name)] = origin;
  }
}

/// Files of earlier releases may hold a line for it.
bool is_retired(std::string_view name) {
  const std::string plain = base::lower(name);
  return plain == "base_dir" || plain == "base-dir";
}

void apply_file(LoadedSettings& loaded, const base::Path& path) {
  constexpr std::size_t kMaxFileSize = 1 << 20;
  if (path.empty() || os::is_null_device(path)) return;
  std::string text;
  try {
    text = os::decode_text_file(os::read_file(path, kMaxFileSize).value_or(""));
  } catch (const os::Error& error) {
    loaded.problems.emplace_back(error.what());
  }
  if (text.empty()) return;
  for (const SettingLine& line : parse_settings_file(text)) {
    const std::string origin = base::concat(path, ", line ", std::to_string(line.line));
    if (is_retired(line.name)) continue;
    if (line.problem.empty()) {
      const auto problem = base::error_from<base::BadValue>([&] {
        const Setting* setting = find_setting(line.name);
        const bool is_path = setting != nullptr && setting->value_name == "PATH";
        apply_value(loaded, line.name, is_path ? with_variables_expanded(line.value) : line.value,
                    base::parent_of(path), origin);
      });
      if (problem)
        loaded.problems.push_back(
            base::concat(line.name, ": ", problem->what(), " (", origin, ")"));
    } else {
      loaded.problems.push_back(
          base::concat(line.name, line.name.empty() ? "" : ": ", line.problem, " (", origin, ")"));
    }
  }
}

base::Path path_from_variable(const std::string& variable, const base::Path& otherwise) {
  const std::string text = os::get_variable(variable).value_or("");
  const std::string_view path = without_shell_marks(text);
  return path.empty() ? otherwise : os::joined(os::working_folder(), path);
}

}  // namespace

Settings default_settings() {
  return {.dir = inside(os::user_cache_folder(), "clkiln")};
}

LoadedSettings load_settings(const std::map<std::string, std::string>& flags) {
  LoadedSettings loaded;
  apply_file(loaded, system_settings_path());
  apply_file(loaded, user_settings_path());

  const base::Path here = os::working_folder();
  for (const Setting& setting : all_settings()) {
    const auto text = os::get_variable(setting.variable());
    if (!text) continue;
    // An empty variable clears a setting that can be empty, and is no word on any other.
    if (!text->empty() || (setting.default_value().empty() && setting.name != "dir")) {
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

Settings with_variables(Settings settings, const os::Environment& variables) {
  for (const Setting& setting : all_settings()) {
    if (const auto text = variables.find(setting.variable()); text != variables.end())
      static_cast<void>(setting.assign(settings, text->second, ""));
  }
  return settings;
}

base::Path user_settings_path() {
  return path_from_variable(
      "CLKILN_CONFIG", inside(os::user_settings_folder(), base::Path("clkiln") / "config.toml"));
}

base::Path system_settings_path() {
  return path_from_variable("CLKILN_SYSTEM_CONFIG", inside(os::system_settings_folder(),
                                                           base::Path("clkiln") / "config.toml"));
}

os::Environment to_environment(const Settings& settings) {
  os::Environment variables;
  for (const Setting& setting : all_settings()) {
    variables[setting.variable()] = setting.print(settings);
  }
  return variables;
}

}  // namespace clkiln::settings

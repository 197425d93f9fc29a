#include <iostream>
#include <optional>

#include "base/path.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/config/settings_editor.hpp"
#include "cli/json.hpp"
#include "cli/layout.hpp"
#include "cli/obstacles.hpp"
#include "core/remote/transport/address.hpp"
#include "core/service/client/launch.hpp"
#include "os/file.hpp"
#include "os/lock.hpp"
#include "os/system.hpp"
#include "os/text.hpp"
#include "settings/url.hpp"

namespace clkiln::cli {
namespace {

std::string shown_value(const settings::Setting& setting,
                        const settings::LoadedSettings& settings) {
  const std::string value = setting.print(settings.values);
  return setting.secret ? settings::hide_credentials(value) : value;
}

int print_settings(const Invocation& invocation, const settings::Setting* only) {
  const settings::LoadedSettings& settings = invocation.settings;
  Json json = Json::object();
  std::vector<Row> rows;
  for (const settings::Setting& setting : settings::all_settings()) {
    if (only != nullptr && only != &setting) continue;
    const std::string value = shown_value(setting, settings);
    const std::string origin = settings.origin_of(setting.name);
    json[std::string(setting.name)] = {{"value", value}, {"origin", origin}};
    rows.push_back({std::string(setting.name), value.empty() ? "-" : value, "(" + origin + ")"});
  }
  if (invocation.has("--json")) {
    print_json(json);
  } else {
    print(only != nullptr ? base::printable(shown_value(*only, settings)) + "\n" : columns(rows));
  }
  for (const std::string& problem : settings.problems) say(problem);
  return settings.problems.empty() ? kSuccess : kFailure;
}

/// As the setting prints it, so that a relative path keeps its meaning in a file elsewhere.
std::string value_to_store(const settings::Setting& setting, std::string text) {
  if (setting.secret && text == "-") {
    if (!std::getline(std::cin, text, '\0')) throw UsageError("standard input holds no value");
  } else if (setting.secret && settings::has_credentials(text)) {
    throw UsageError(
        "other users can read a password in a command line",
        base::concat("run clkiln config ", setting.name, " - and give the value on its input"));
  }
  settings::Settings parsed;
  if (const auto problem = setting.assign(parsed, text, os::working_folder()))
    throw UsageError(base::concat(setting.name, ": ", problem->what()));
  if (setting.name == "remote") {
    if (!os::kHasHelper && !parsed.remote.empty()) throw service::lack_of_remotes();
    const remote::Addresses urls =
        remote::parse_addresses(parsed.remote, os::current_environment());
    for (const base::Error& problem : urls.problems) say(problem.what());
  }
  return setting.print(parsed);
}

void edit_settings_file(const base::Path& path, const settings::Setting& setting,
                        const std::optional<std::string>& value, bool for_everyone) {
  constexpr std::size_t kMaxFileSize = 1 << 20;
  using std::filesystem::perms;
  constexpr perms kPrivate = perms::owner_read | perms::owner_write;
  constexpr perms kUsual = kPrivate | perms::group_read | perms::others_read;
  const base::Path folder = base::parent_of(path);
  if (!value && !os::file_info(path)) return;
  if (!os::file_info(folder)) {
    os::make_folders(folder, for_everyone ? os::Readers::kAll : os::Readers::kOwner);
    if (for_everyone)
      permissions(folder, kUsual | perms::owner_exec | perms::group_exec | perms::others_exec);
  }
  const os::FileLock lock =
      os::queue_for_lock(base::concat(path, ".lock"), std::chrono::seconds(10));

  const std::string text = os::decode_text_file(os::read_file(path, kMaxFileSize).value_or(""));
  const std::string edited = with_setting(text, setting, value);
  if (edited == text) return;

  perms allowed = for_everyone ? kUsual : kPrivate;
  if (os::file_info(path)) allowed = status(path).permissions();
  if (value && setting.secret && settings::has_credentials(*value)) {
    if (!for_everyone) allowed &= perms::owner_all;
    if ((allowed & perms::others_read) != perms::none)
      say(base::concat("every user can read the password in ", path));
  }
  const bool is_public = for_everyone && (allowed & perms::others_read) != perms::none;
  os::NewFile file(path, folder, is_public ? os::Readers::kAll : os::Readers::kOwner);
  file.write(edited);
  file.commit();
  permissions(path, allowed);
}

int change_setting(const Invocation& invocation, const settings::Setting& setting,
                   const std::optional<std::string>& value) {
  const bool for_everyone = invocation.has("--system");
  const base::Path path =
      for_everyone ? settings::system_settings_path() : settings::user_settings_path();
  if (path.empty())
    throw base::Error("there is no settings file",
                      base::concat("set ", os::kSettingsVariable, " or CLKILN_CONFIG"));
  try {
    edit_settings_file(os::real_path(path), setting, value, for_everyone);
  } catch (const std::exception& error) {
    throw base::Error(base::concat("cannot change ", path, ": ", error.what()));
  }

  const settings::LoadedSettings now = settings::load_settings();
  const std::string origin = now.origin_of(setting.name);
  if (value && !origin.starts_with(base::concat(path, ","))) {
    say(base::concat(setting.name, " is saved, but ", origin, " overrides it here"));
  }
  if (const auto mistake = mistaken_max_size(now)) say(mistake->what());
  if (invocation.has("--json")) {
    print_json({{setting.name, {{"value", shown_value(setting, now)}, {"origin", origin}}}});
  }
  return kSuccess;
}

int configure(const Invocation& invocation) {
  std::vector<std::string> words = invocation.operands;
  if (words.size() == 1 && base::contains(words[0], "=")) {
    const std::size_t equals = words[0].find('=');
    words = {std::string(base::trim(words[0].substr(0, equals))), words[0].substr(equals + 1)};
  }
  const settings::Setting* setting = words.empty() ? nullptr : settings::find_setting(words[0]);
  if (!words.empty() && setting == nullptr) {
    throw UsageError(settings::unknown_setting_message(fit_to_quote(words[0])));
  }
  if (invocation.has("--unset")) {
    if (words.size() != 1) throw UsageError("--unset takes a setting's name, and no value");
    return change_setting(invocation, *setting, std::nullopt);
  }
  if (words.size() == 2) {
    return change_setting(invocation, *setting, value_to_store(*setting, words[1]));
  }
  if (invocation.has("--system")) throw UsageError("--system needs a value to set, or --unset");
  return print_settings(invocation, setting);
}

}  // namespace

Command config_command() {
  return {.name = "config",
          .summary = "Print the settings, or change one",
          .description =
              "Alone, prints each setting and where its value comes from. With a name, "
              "prints that value. With a value too, saves it in your settings file and "
              "keeps the rest of the file. For a remote with a password, give - as the "
              "value and the URL on standard input.",
          .examples = {"clkiln config", "clkiln config max_size 20G",
                       "clkiln config build_options=-DDEBUG", "clkiln config --unset max_size"},
          .operands = {.name = "NAME [VALUE]", .most = 2},
          .options = {{.name = "--unset", .help = "Remove the setting from the file"},
                      {.name = "--system", .help = "Change the file for all users, not your own"},
                      json_option()},
          .run = configure,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli

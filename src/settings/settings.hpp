// The settings, and the one table that gives each its name as a flag, a variable and a TOML key.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"
#include "os/host.hpp"

namespace clkiln::settings {

enum class Mode { kOn, kOff, kReadOnly, kRecache };

enum class LogFormat { kText, kJson };

inline bool writes_entries(Mode mode) {
  return mode == Mode::kOn || mode == Mode::kRecache;
}

/// With the defaults, but for `dir`: see `default_settings`. Paths are absolute, or empty for none.
struct Settings {
  base::Path dir;
  std::uint64_t max_size = std::uint64_t{5} << 30;
  Mode mode = Mode::kOn;
  std::string name_space;
  bool ignore_time_macros = false;
  std::string build_options;
  base::Path log;  ///< A file, or "stderr".
  LogFormat log_format = LogFormat::kText;
  base::Path dump;  ///< A folder, or "stderr".
  bool record = false;
  bool share_recordings = false;
  std::string remote;  ///< The items of a TOML array arrive one to a line.
  base::Path signing_key;
  base::Path trusted_keys;
  bool trust_remote = false;
  bool nvrtc = true;
  bool machine_code = true;
  bool ahead = true;
  base::Path helper;
  unsigned max_workers = 0;
  base::Duration capture_delay = std::chrono::seconds(30);
  base::Duration helper_timeout = std::chrono::minutes(10);
  base::Duration lease_timeout = std::chrono::minutes(1);
};

struct Setting {
  std::string_view name;
  std::string_view value_name;  ///< For help: "SIZE", "PATH".
  std::string_view help;
  /// Takes a relative path from `folder`. Throws base::BadValue.
  void (*parse)(Settings& settings, std::string_view text, const base::Path& folder);
  std::string (*print)(const Settings& settings);
  bool secret = false;   ///< May hold a password: keep it out of files, logs and command lines.
  bool is_rare = false;  ///< Few need it, so the general help leaves it out.

  /// `parse`, with its problem as the result.
  [[nodiscard]] std::optional<base::Error> assign(Settings& settings, std::string_view text,
                                                  const base::Path& folder) const;
  [[nodiscard]] std::string default_value() const { return print({}); }
  [[nodiscard]] std::string variable() const;
  [[nodiscard]] std::string flag() const;
};

std::span<const Setting> all_settings();
/// Ignores letter case, and takes "-" for "_". Null if there is none.
const Setting* find_setting(std::string_view name);
/// "unknown setting ...", with a suggestion where there is one.
std::string unknown_setting_message(std::string_view name);

struct LoadedSettings {
  Settings values;
  /// For each setting that is not at its default: the flag, the variable, or the file and line.
  std::map<std::string, std::string> origins;
  /// Each names a value that was passed over, where it stands, and what to write.
  std::vector<std::string> problems;

  /// "default" if it has none.
  [[nodiscard]] std::string origin_of(std::string_view setting) const {
    const auto found = origins.find(std::string(setting));
    return found == origins.end() ? "default" : found->second;
  }
};

/// Flags (by setting name), then variables, then the user's file, then the system's. A bad value
/// is a problem, not a failure: the next source's value stands.
LoadedSettings load_settings(const std::map<std::string, std::string>& flags = {});
Settings default_settings();

/// Empty if the user has no home.
base::Path user_settings_path();
base::Path system_settings_path();

/// The variables that give another process exactly these settings. Secret ones are among them.
os::Environment to_environment(const Settings& settings);
/// `settings`, with what these variables say in place of its own values. A bad value is passed
/// over.
Settings with_variables(Settings settings, const os::Environment& variables);

}  // namespace clkiln::settings

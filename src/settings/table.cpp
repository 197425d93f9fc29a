#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "base/text.hpp"
#include "os/host.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"
#include "settings/settings.hpp"
#include "settings/values.hpp"

namespace clkiln::settings {
namespace {

// Each kind of value says how it is read and written.

struct TextValue {
  static constexpr std::string_view kName = "TEXT";
  static std::string parse(std::string_view text, const base::Path& /*folder*/) {
    return std::string(base::trim(text));
  }
  static std::string print(const std::string& value) { return value; }
};

struct OptionsValue : TextValue {
  static constexpr std::string_view kName = "OPTIONS";
  static std::string parse(std::string_view text, const base::Path& /*folder*/) {
    std::string options(base::trim(text));
    std::ranges::replace(options, '\n', ' ');  // NVIDIA does not take a newline for a space.
    return options;
  }
};

struct UrlsValue : TextValue {
  static constexpr std::string_view kName = "URLS";
};

/// People on Windows write "%LOCALAPPDATA%\kiln", which only cmd would expand for them.
std::string with_first_variable_expanded(std::string_view path) {
  const std::size_t end = path.find('%', 1);
  if (end == std::string_view::npos || !path.starts_with('%') || !os::kBackslashSeparates) {
    return std::string(path);
  }
  const std::string name(path.substr(1, end - 1));
  const std::string value = os::get_variable(name).value_or("");
  if (value.empty()) {
    throw base::BadValue(base::concat("%", name, "% is not set"), "write the whole path");
  }
  return base::concat(value, path.substr(end + 1));
}

struct PathValue {
  static constexpr std::string_view kName = "PATH";
  static std::string print(const base::Path& value) { return value.string(); }
  static base::Path parse(std::string_view text, const base::Path& folder) {
    if (text.ends_with('\r')) text.remove_suffix(1);  // From a script saved with CRLF.
    text = without_shell_marks(text);
    if (text.empty()) return {};
    // CI systems hand out secrets as variables. A path is quoted in messages, logs and tasks.
    if (base::contains(text, "clkiln-secret-key-1 ") ||
        base::contains(text, "clkiln-public-key-1 ")) {
      throw base::BadValue("it is a key, not a path", "save it in a file, and name that");
    }
    if (text.find_first_of(std::string_view("\n\0", 2)) != std::string_view::npos) {
      throw base::BadValue(base::concat("\"", text, "\" is not one path"));
    }
    if (text.starts_with('$')) return os::joined(folder, with_variables_expanded(text));
    const bool is_in_home = text == "~" || text.starts_with("~/") ||
                            (os::kBackslashSeparates && text.starts_with("~\\"));
    if (!is_in_home) return os::joined(folder, with_first_variable_expanded(text));
    const base::Path home = os::home_folder();
    if (home.empty())
      throw base::BadValue(base::concat("\"~\" needs ", os::kHomeVariable), "write the whole path");
    return base::concat(home, text.substr(1));
  }
};

/// A path, or the terminal. A switch stands for the terminal or for nowhere.
struct TargetValue : PathValue {
  static base::Path parse(std::string_view text, const base::Path& folder) {
    if (base::lower(base::trim(text)) == "stderr" || text == "-") return "stderr";
    if (const auto on = as_switch(text)) return *on ? "stderr" : "";
    return PathValue::parse(text, folder);
  }
};

struct SizeValue {
  static constexpr std::string_view kName = "SIZE";
  static std::uint64_t parse(std::string_view text, const base::Path& /*folder*/) {
    return parse_size(text);
  }
  static std::string print(std::uint64_t value) { return size_to_text(value); }
};

struct DurationValue {
  static constexpr std::string_view kName = "DURATION";
  static base::Duration parse(std::string_view text, const base::Path& /*folder*/) {
    return parse_duration(text);
  }
  static std::string print(base::Duration value) { return duration_to_text(value); }
};

struct CountValue {
  static constexpr std::string_view kName = "NUMBER";
  static unsigned parse(std::string_view text, const base::Path& /*folder*/) {
    if (const auto count = base::as_number<unsigned>(base::trim(text))) return *count;
    throw base::BadValue(base::concat("\"", text, "\" is not a whole number"),
                         "write one such as 4");
  }
  static std::string print(unsigned value) { return std::to_string(value); }
};

struct SwitchValue {
  static constexpr std::string_view kName = "SWITCH";
  static bool parse(std::string_view text, const base::Path& /*folder*/) {
    return parse_switch(text);
  }
  static std::string print(bool value) { return value ? "true" : "false"; }
};

struct ModeValue {
  static constexpr std::string_view kName = "MODE";
  static Mode parse(std::string_view text, const base::Path& /*folder*/) {
    if (const auto on = as_switch(text)) return *on ? Mode::kOn : Mode::kOff;
    std::string word = base::lower(base::trim(text));
    std::erase_if(word, [](char c) { return c == '-' || c == '_' || c == ' '; });
    if (word == "readonly") return Mode::kReadOnly;
    if (word == "recache") return Mode::kRecache;
    throw base::BadValue(base::concat("\"", text, "\" is not a mode"),
                         "write on, off, read-only or recache");
  }
  static std::string print(Mode value) {
    constexpr std::array<const char*, 4> kWords = {"on", "off", "read-only", "recache"};
    return kWords.at(static_cast<std::size_t>(value));
  }
};

struct FormatValue {
  static constexpr std::string_view kName = "FORMAT";
  static LogFormat parse(std::string_view text, const base::Path& /*folder*/) {
    const std::string word = base::lower(base::trim(text));
    if (word == "text") return LogFormat::kText;
    if (word == "json") return LogFormat::kJson;
    throw base::BadValue(base::concat("\"", text, "\" is not a format"), "write text or json");
  }
  static std::string print(LogFormat value) { return value == LogFormat::kJson ? "json" : "text"; }
};

template <class Kind, auto Member>
constexpr Setting setting(std::string_view name, std::string_view help) {
  return {name,
          Kind::kName,
          help,
          [](Settings& settings, std::string_view text, const base::Path& folder) {
            settings.*Member = Kind::parse(text, folder);
          },
          [](const Settings& settings) { return Kind::print(settings.*Member); },
          std::is_same_v<Kind, UrlsValue>};
}

constexpr Setting rare(Setting row) {
  row.is_rare = true;
  return row;
}

constexpr std::array kSettings = {
    setting<PathValue, &Settings::dir>(
        "dir", os::kBackslashSeparates ? "The cache folder; by default %LOCALAPPDATA%\\clkiln"
                                       : "The cache folder; by default $XDG_CACHE_HOME/clkiln"),
    setting<SizeValue, &Settings::max_size>("max_size",
                                            "The most that the cache may hold; 0 is no limit"),
    setting<ModeValue, &Settings::mode>("mode", "on, off, read-only or recache"),
    setting<TextValue, &Settings::name_space>("namespace",
                                              "Keeps entries apart from those of other namespaces"),
    rare(setting<SwitchValue, &Settings::ignore_time_macros>(
        "ignore_time_macros", "Cache code that uses __DATE__ or __TIME__, with its first time")),
    setting<OptionsValue, &Settings::build_options>("build_options",
                                                    "Options to add to every build and compile"),
    setting<TargetValue, &Settings::log>("log",
                                         "A file, or stderr, that gets a line for each build"),
    setting<FormatValue, &Settings::log_format>("log_format",
                                                "text, or json for one object a line"),
    setting<TargetValue, &Settings::dump>(
        "dump", "A folder, or stderr, that gets each source with its device and options"),
    setting<SwitchValue, &Settings::record>(
        "record", "Keep each build's recipe, source included, for clkiln warm"),
    setting<SwitchValue, &Settings::share_recordings>(
        "share_recordings", "Upload recordings, source included, to the remotes"),
    setting<UrlsValue, &Settings::remote>("remote", "Shared caches, tried in order"),
    setting<PathValue, &Settings::signing_key>(
        "signing_key", "The secret key that signs uploads and bundles, from clkiln keygen"),
    setting<PathValue, &Settings::trusted_keys>(
        "trusted_keys", "A file of the public keys whose entries and bundles may be used"),
    setting<SwitchValue, &Settings::trust_remote>(
        "trust_remote", "Use and upload entries and bundles without signatures"),
    setting<SwitchValue, &Settings::nvrtc>("nvrtc", "Cache the compiles of NVRTC as well"),
    rare(setting<SwitchValue, &Settings::machine_code>(
        "machine_code", "On NVIDIA, keep and load machine code as well as PTX")),
    rare(setting<SwitchValue, &Settings::ahead>(
        "ahead", "Remember the order of programs, and fetch or compile them ahead")),
    rare(setting<PathValue, &Settings::helper>(
        "helper", "The clkiln command; by default the one beside the library, or on PATH")),
    rare(setting<CountValue, &Settings::max_workers>(
        "max_workers", "The most helper processes that compile at once; 0 is automatic")),
    rare(setting<DurationValue, &Settings::capture_delay>(
        "capture_delay", "How long the helper waits for an application that runs on")),
    rare(setting<DurationValue, &Settings::helper_timeout>(
        "helper_timeout", "How long a helper may spend on one program")),
    rare(setting<DurationValue, &Settings::lease_timeout>(
        "lease_timeout", "How long a build waits for another's compile of the same key")),
};

}  // namespace

std::optional<base::Error> Setting::assign(Settings& settings, std::string_view text,
                                           const base::Path& folder) const {
  return base::error_from<base::BadValue>([&] { parse(settings, text, folder); });
}

std::string Setting::variable() const {
  return "CLKILN_" + base::upper(name);
}

std::string Setting::flag() const {
  std::string text = base::concat("--", name);
  std::ranges::replace(text, '_', '-');
  return text;
}

std::span<const Setting> all_settings() {
  return kSettings;
}

const Setting* find_setting(std::string_view name) {
  std::string plain = base::lower(name);
  std::ranges::replace(plain, '-', '_');
  const auto found = std::ranges::find(kSettings, plain, &Setting::name);
  return found == kSettings.end() ? nullptr : &*found;
}

std::string unknown_setting_message(std::string_view name) {
  std::vector<std::string_view> names(kSettings.size());
  std::ranges::transform(kSettings, names.begin(), &Setting::name);
  const std::string_view meant = base::closest(name, names);
  return base::concat(
      "unknown setting \"", name, "\"; ",
      meant.empty() ? "clkiln config lists them" : base::concat("did you mean ", meant, "?"));
}

}  // namespace clkiln::settings

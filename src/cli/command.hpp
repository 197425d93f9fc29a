// What a subcommand declares. The parser, the help and the completions are all made from this.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "settings/settings.hpp"

namespace clkiln::cli {

/// Exit statuses, but for `run`, which gives its command's.
inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kUsage = 2;

/// The command line is wrong. Any other exception is a failure. Both are printed for the user.
struct UsageError : base::Error {
  using Error::Error;
};

struct Option {
  std::string_view name;        ///< "--json"
  std::string_view value_name;  ///< Empty for a switch.
  std::string_view help;
  std::vector<std::string> choices;  ///< Empty for any value.
  std::string_view short_name;       ///< "-j"
};

struct Invocation {
  settings::LoadedSettings settings;
  /// The values given for each option, by its long name. A switch that was given has none.
  std::map<std::string, std::vector<std::string>, std::less<>> options;
  std::vector<std::string> operands;

  [[nodiscard]] bool has(std::string_view option) const { return options.contains(option); }
  /// The last one given.
  [[nodiscard]] std::string value(std::string_view option, std::string_view fallback = {}) const {
    const auto found = options.find(option);
    return found == options.end() ? std::string(fallback) : found->second.back();
  }
};

struct Operands {
  static constexpr int kAny = -1;

  std::string_view name;  ///< For help: "FILE".
  int least = 0;
  int most = 0;
  /// The first operand ends clkiln's own options: the rest is another program's command line.
  bool is_command_line = false;
};

struct Command {
  std::string_view name;
  std::string_view summary;  ///< One line. A command without one is hidden.
  std::string_view description;
  std::vector<std::string_view> examples;
  Operands operands;
  std::vector<Option> options;  ///< Every command also takes each setting as a flag.
  int (*run)(const Invocation&) = nullptr;
  /// It runs, and deals with `settings.problems` itself, where other commands refuse.
  bool tolerates_bad_settings = false;
  /// It deals with this machine's cache alone, so `--remote` would mislead.
  bool is_local = false;
  /// This system lacks it. `run` says so, whatever words follow its name.
  bool is_absent = false;
};

/// In the order of the help.
const std::vector<Command>& all_commands();

}  // namespace clkiln::cli

#include "cli/command_line.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "settings/url.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

using base::concat;

struct Flag {
  std::string name;
  std::string short_name;
  /// Otherwise it is "true" when bare, and can be given a value only after "=".
  bool needs_value = false;
};

std::string help_advice(const Command* command) {
  return concat("see clkiln ", command != nullptr ? concat(command->name, " ") : "", "--help");
}

std::vector<Flag> flags_of(const Command* command) {
  std::vector<Flag> flags = {{"--help", "-h"}, {"--version", "-V"}};
  for (const settings::Setting& setting : settings::all_settings()) {
    flags.push_back({setting.flag(), "", !is_switch(setting)});
  }
  if (command == nullptr) return flags;
  for (const Option& option : command->options) {
    flags.push_back(
        {std::string(option.name), std::string(option.short_name), !option.value_name.empty()});
  }
  return flags;
}

UsageError unknown_flag(std::string_view word, const Command* command) {
  const std::string_view name = word.substr(0, word.find('='));  // The value may be a secret.
  const auto has_it = [&](const Command& each) {
    return std::ranges::find(each.options, name, &Option::name) != each.options.end();
  };
  if (command == nullptr && std::ranges::any_of(all_commands(), has_it)) {
    return UsageError(concat(name, " goes after the command's name"));
  }
  const std::vector<Flag> flags = flags_of(command);
  std::vector<std::string_view> names(flags.size());
  std::ranges::transform(flags, names.begin(), &Flag::name);
  const std::string_view meant = base::closest(name, names);
  if (!name.starts_with("--") && command != nullptr && command->operands.most != 0) {
    return UsageError(concat("unknown option ", name), "if it is a value, put \"--\" before it");
  }
  return UsageError(concat("unknown option ", name),
                    meant.empty() ? help_advice(command) : concat("did you mean ", meant, "?"));
}

void check_setting_flag(const settings::Setting& setting, const std::string& value) {
  if (setting.secret && settings::has_credentials(value)) {
    throw UsageError(concat(setting.flag(), ": other users can read a password in a command line"),
                     concat("put the value in ", setting.variable(), " or in the settings file"));
  }
  settings::Settings trial;
  if (const auto problem = setting.assign(trial, value, os::working_folder()))
    throw UsageError(concat(setting.flag(), ": ", problem->what()));
}

void add_option(Invocation& invocation, const Option& option, const std::string& value) {
  const std::string name(option.name);
  if (option.value_name.empty()) {
    const auto on = settings::as_switch(value);
    if (!on) throw UsageError(concat(name, " takes no value"));
    if (*on) {
      invocation.options.try_emplace(name);
    } else {
      invocation.options.erase(name);
    }
    return;
  }
  const std::string choice = base::lower(value);
  if (!option.choices.empty() && std::ranges::count(option.choices, choice) == 0) {
    throw UsageError(
        concat(name, ": \"", value, "\" is not one of ", base::join(option.choices, ", ")));
  }
  invocation.options[name].push_back(option.choices.empty() ? value : choice);
}

void check_operands(const Command& command, const std::vector<std::string>& given) {
  const Operands& wanted = command.operands;
  if (std::ssize(given) < wanted.least) {
    throw UsageError(concat(command.name, " needs ", wanted.name), help_advice(&command));
  }
  if (wanted.most != Operands::kAny && std::ssize(given) > wanted.most) {
    throw UsageError(concat(command.name, " has no use for \"",
                            fit_to_quote(given.at(static_cast<std::size_t>(wanted.most))), "\""),
                     help_advice(&command));
  }
}

class CommandLineReader {
 public:
  explicit CommandLineReader(std::span<const std::string> words) : rest_(words) {}

  CommandLine read() {
    read_flags();
    if (line_.action == CommandLine::Action::kVersion) return line_;
    if (!rest_.empty() && rest_.front() != "--") {
      line_.command = &command_named(next_word());
      if (line_.command->is_absent) return {.command = line_.command};
      read_operands();
    }
    if (line_.action != CommandLine::Action::kRun) return line_;
    if (line_.command == nullptr) {
      if (rest_.empty()) return line_;
      throw UsageError("name a command before \"--\", as in clkiln run -- ./app");
    }
    check_operands(*line_.command, line_.invocation.operands);
    if (line_.command->is_local && settings_.contains("remote") &&
        !settings_.at("remote").empty()) {
      throw UsageError(
          concat(line_.command->name, " deals with this machine's cache, and takes no --remote"),
          "clkiln prune FOLDER tidies a folder remote, and a server's own tools any other");
    }
    line_.invocation.settings = settings::load_settings(settings_);
    return std::move(line_);
  }

 private:
  const std::string& next_word() {
    const std::string& word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  void read_operands() {
    std::vector<std::string>& operands = line_.invocation.operands;
    for (read_flags(); !rest_.empty(); read_flags()) {
      const std::string& word = next_word();
      if (word != "--") operands.push_back(word);
      if (word == "--" || line_.command->operands.is_command_line) break;
    }
    operands.insert(operands.end(), rest_.begin(), rest_.end());
  }

  /// Up to the next operand or "--".
  void read_flags() {
    const std::vector<Flag> flags = flags_of(line_.command);
    while (!rest_.empty() && rest_.front().starts_with('-') && rest_.front() != "-" &&
           rest_.front() != "--") {
      for (std::string word = next_word(); !word.empty();) word = read_flag(flags, word);
    }
  }

  /// Returns the short flags that are left of a word such as "-az".
  std::string read_flag(const std::vector<Flag>& flags, const std::string& word) {
    const bool is_long = word.starts_with("--");
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    const auto flag = std::ranges::find(flags, name, is_long ? &Flag::name : &Flag::short_name);
    if (flag == flags.end()) throw unknown_flag(word, line_.command);
    const bool has_more = word.size() > name.size();
    const std::string more = has_more ? word.substr(name.size() + (is_long ? 1 : 0)) : "";
    if (!flag->needs_value) {
      take(flag->name, is_long && !more.empty() ? more : "true");
      return has_more && !is_long ? "-" + more : "";
    }
    if (!has_more && rest_.empty())
      throw UsageError(name + " needs a value", help_advice(line_.command));
    take(flag->name, has_more ? more : next_word());
    return "";
  }

  void take(const std::string& flag, const std::string& value) {
    if (flag == "--help" || flag == "--version") {
      line_.action = std::max(line_.action, flag == "--help" ? CommandLine::Action::kHelp
                                                             : CommandLine::Action::kVersion);
    } else if (const settings::Setting* setting = settings::find_setting(flag.substr(2))) {
      check_setting_flag(*setting, value);
      settings_[std::string(setting->name)] = value;
    } else {
      add_option(line_.invocation, *std::ranges::find(line_.command->options, flag, &Option::name),
                 value);
    }
  }

  std::span<const std::string> rest_;
  CommandLine line_;
  std::map<std::string, std::string> settings_;
};

}  // namespace

CommandLine parse_command_line(std::span<const std::string> words) {
  return CommandLineReader(words).read();
}

const Command& command_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Command& command : all_commands()) {
    if (command.name == name) return command;
    if (!command.summary.empty()) names.push_back(command.name);
  }
  const std::string_view meant = base::closest(name, names);
  std::string advice = meant.empty() ? help_advice(nullptr) : concat("did you mean ", meant, "?");
  if (base::Path(name).has_parent_path())
    advice = "to cache its builds: clkiln run -- " + fit_to_quote(name);
  throw UsageError(concat("unknown command \"", fit_to_quote(name), "\""), advice);
}

std::string fit_to_quote(std::string_view word) {
  return settings::has_credentials(word) ? settings::hide_credentials(word) : std::string(word);
}

bool is_switch(const settings::Setting& setting) {
  return setting.value_name == "SWITCH";
}

}  // namespace clkiln::cli

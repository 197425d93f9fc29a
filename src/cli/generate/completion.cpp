#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/generate/generate.hpp"

namespace clkiln::cli {
namespace {

using base::concat;

// In both scripts, the tables are functions that are written before these lines.

constexpr std::string_view kBashCompleter = R"(
_clkiln() {
  local current=${COMP_WORDS[COMP_CWORD]} command='' flag='' operands=0 word words='' i
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if [[ $word == = ]]; then # Bash splits --name=value into three words.
      flag=${COMP_WORDS[i - 1]}
    elif [[ $flag ]]; then
      flag=''
    elif [[ $command == run && ($word == -- || $word != -*) ]]; then
      [[ $word == -- ]] && ((i++))
      _clkiln_command_line "$i"
      return
    elif [[ $word == -* ]]; then
      _clkiln_values "$word" >/dev/null && flag=$word
    elif [[ $command ]]; then
      ((operands++))
    else
      command=$word
    fi
  done

  [[ $current == = ]] && current=''
  if [[ $flag ]]; then
    words=$(_clkiln_values "$flag")
  elif [[ $current == -* ]]; then
    words=$(_clkiln_options "$command")
  elif [[ $command == run ]]; then
    _clkiln_command_line "$COMP_CWORD"
    return
  elif ((operands == 0)); then
    words=$(_clkiln_operands "$command")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# Completes the application's command line, which starts at word $1.
_clkiln_command_line() {
  if declare -F _command_offset >/dev/null; then
    _command_offset "$1"
  elif (($1 == COMP_CWORD)); then
    mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
  fi
}

complete -o default -F _clkiln clkiln
)";

constexpr std::string_view kZshCompleter = R"(
_clkiln_command_line() {
  if [[ $words[1] == -- ]] && ((CURRENT > 1)); then
    shift words
    ((CURRENT--))
  fi
  _normal
}

local curcontext=$curcontext state line
_arguments -C $common '1:command:->command' '*::argument:->argument' && return
case $state in
  command) _describe command subcommands ;;
  argument) _clkiln_arguments ;;
esac
)";

struct CompletedFlag {
  std::string name;
  std::string help;
  std::string value_name;
  std::vector<std::string> choices;
};

std::vector<CompletedFlag> common_flags() {
  std::vector<CompletedFlag> flags = {{"--help", "Print help"}, {"--version", "Print the version"}};
  for (const settings::Setting& setting : settings::all_settings()) {
    flags.push_back({setting.flag(), std::string(setting.help),
                     std::string(is_switch(setting) ? "" : setting.value_name)});
    if (setting.name == "mode") flags.back().choices = {"on", "off", "read-only", "recache"};
  }
  return flags;
}

std::vector<CompletedFlag> own_flags(const Command& command) {
  std::vector<CompletedFlag> flags;
  for (const Option& option : command.options) {
    for (const std::string_view name : {option.name, option.short_name}) {
      if (name.empty()) continue;
      flags.push_back({std::string(name), std::string(option.help), std::string(option.value_name),
                       option.choices});
    }
  }
  return flags;
}

std::vector<Command> visible_commands() {
  std::vector<Command> commands = all_commands();
  std::erase_if(commands, [](const Command& command) { return command.summary.empty(); });
  return commands;
}

std::string names_of(const auto& items) {
  std::string names;
  for (const auto& item : items) names += concat(names.empty() ? "" : " ", item.name);
  return names;
}

/// The words that can be a command's first operand; none where it is a file.
std::string operand_words(const Command& command) {
  if (command.name == "config") return names_of(settings::all_settings());
  return command.name == "help" ? names_of(visible_commands()) : "";
}

std::string bash_case(std::string_view pattern, std::string_view words) {
  return concat("    ", pattern, ") echo '", words, "' ;;\n");
}

std::string bash_table(std::string_view name, std::string_view first, std::string_view cases) {
  return concat("\n", name, "() {\n", first, "  case $1 in\n", cases, "  esac\n}\n");
}

/// For inside single quotes, with a backslash before each of `special`.
std::string zsh_escaped(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  }
  return escaped;
}

std::string zsh_specification(const CompletedFlag& flag) {
  const std::string help = concat("[", zsh_escaped(flag.help, "[]\\"), "]");
  if (flag.value_name.empty()) return concat("'", flag.name, help, "'");
  std::string action = " ";
  if (flag.value_name == "PATH" || flag.value_name == "FILE") action = "_files";
  if (!flag.choices.empty()) action = concat("(", base::join(flag.choices, " "), ")");
  return concat("'*", flag.name, flag.name.starts_with("--") ? "=" : "+", help, ":",
                zsh_escaped(flag.value_name, ":"), ":", action, "'");
}

std::string zsh_operands(const Command& command) {
  if (command.operands.is_command_line) return " '(-)*::command: _clkiln_command_line'";
  if (command.operands.most == 0) return "";
  const std::string words = operand_words(command);
  return words.empty() ? " '*:file:_files'" : concat(" '1:name:(", words, ")' '*:value:_files'");
}

}  // namespace

std::string bash_completion() {
  std::vector<CompletedFlag> flags = common_flags();
  const std::string every_command = concat("  echo '", names_of(flags), "'\n");
  std::string options;
  std::string operands = bash_case("''", names_of(visible_commands()));
  for (const Command& command : visible_commands()) {
    const std::vector<CompletedFlag> own = own_flags(command);
    flags.insert(flags.end(), own.begin(), own.end());
    if (!own.empty()) options += bash_case(command.name, names_of(own));
    const std::string words = operand_words(command);
    if (!words.empty()) operands += bash_case(command.name, words);
  }
  std::string values;
  for (const CompletedFlag& flag : flags) {
    const std::string line = bash_case(flag.name, base::join(flag.choices, " "));
    if (!flag.value_name.empty() && !base::contains(values, line)) values += line;
  }
  return concat("# Bash completion for clkiln, made by its build.\n",
                bash_table("_clkiln_options", every_command, options),
                bash_table("_clkiln_operands", "", operands),
                bash_table("_clkiln_values", "", values + "    *) return 1 ;;\n"), kBashCompleter);
}

std::string zsh_completion() {
  std::string text = "#compdef clkiln\n# Made by clkiln's build.\n\nlocal -a common=(\n";
  for (const CompletedFlag& flag : common_flags()) text += "  " + zsh_specification(flag) + "\n";
  text += ")\nlocal -a subcommands=(\n";
  std::string cases;
  for (const Command& command : visible_commands()) {
    text += concat("  '", command.name, ":", zsh_escaped(command.summary, ""), "'\n");
    cases += concat("    ", command.name, ") _arguments -S $common");
    for (const CompletedFlag& flag : own_flags(command)) cases += " " + zsh_specification(flag);
    cases += zsh_operands(command) + " ;;\n";
  }
  return concat(text, ")\n\n_clkiln_arguments() {\n  case $words[1] in\n", cases, "  esac\n}\n",
                kZshCompleter);
}

}  // namespace clkiln::cli

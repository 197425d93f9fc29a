#include "cli/help.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/layout.hpp"
#include "cli/output.hpp"

namespace clkiln::cli {
namespace {

std::string help_item(std::string_view term, std::size_t width, std::string_view text) {
  return wrapped(fmt::format("  {:{}}  ", term, width), text);
}

int print_help(const Invocation& invocation) {
  print(invocation.operands.empty() ? general_help()
                                    : help_for(command_named(invocation.operands.front())));
  return kSuccess;
}

}  // namespace

std::string synopsis_of(const Command& command) {
  const Operands& operands = command.operands;
  std::string text = base::concat("clkiln ", command.name, " [OPTIONS]");
  if (operands.most == 0) return text;
  std::string name(operands.name);
  if (operands.most == Operands::kAny && !base::contains(name, "...")) name += "...";
  if (operands.is_command_line) text += " [--]";
  return text + (operands.least == 0 ? " [" + name + "]" : " " + name);
}

std::string synopsis_of(const Option& option) {
  return base::concat(option.short_name, option.short_name.empty() ? "" : ", ", option.name,
                      option.value_name.empty() ? "" : " ",
                      option.choices.empty() ? option.value_name : base::join(option.choices, "|"));
}

std::string synopsis_of(const settings::Setting& setting) {
  return base::concat(setting.flag(),
                      is_switch(setting) ? "[=BOOL]" : base::concat(" ", setting.value_name));
}

std::string description_of(const settings::Setting& setting) {
  if (setting.default_value().empty()) return std::string(setting.help);
  return base::concat(setting.help, " (default: ", setting.default_value(), ")");
}

std::string general_help() {
  std::string text =
      "clkiln is a compile cache for OpenCL and for NVRTC, CUDA's run-time compiler.\n\n"
      "Usage: clkiln COMMAND [OPTIONS]\n\n"
      "Examples:\n"
      "  clkiln run -- ./app     Run an application with its builds cached\n"
      "  clkiln explain          See what hit, and why the rest missed\n"
      "  clkiln doctor           Check that caching works on this machine\n\n"
      "Commands:\n";
  for (const Command& command : all_commands()) {
    if (!command.summary.empty()) text += help_item(command.name, 11, command.summary);
  }
  text += "\nSettings, each also a variable (CLKILN_MAX_SIZE) and a key in a file (max_size):\n";
  for (const settings::Setting& setting : settings::all_settings()) {
    if (!setting.is_rare) text += help_item(synopsis_of(setting), 25, description_of(setting));
  }
  text += "clkiln config lists the rarer ones too, and the manual describes them.\n";
  return text + "\nOther options:\n" +
         help_item("-h, --help", 25, "Print this, or after a command its own help") +
         help_item("-V, --version", 25, "Print the version");
}

std::string help_for(const Command& command) {
  std::string text = base::concat("Usage: ", synopsis_of(command), "\n\n", command.summary, ".\n");
  if (!command.description.empty()) text += "\n" + wrapped("", command.description);
  if (!command.options.empty()) text += "\nOptions:\n";
  std::size_t width = 0;
  for (const Option& option : command.options) width = std::max(width, synopsis_of(option).size());
  for (const Option& option : command.options) {
    text += help_item(synopsis_of(option), width, option.help);
  }
  if (!command.examples.empty()) text += "\nExamples:\n";
  for (const std::string_view example : command.examples) text += base::concat("  ", example, "\n");
  return text + "\nEvery setting is an option too: clkiln config lists them all.\n";
}

Command help_command() {
  return {.name = "help",
          .summary = "Describe a command",
          .examples = {"clkiln help run"},
          .operands = {.name = "COMMAND", .most = 1},
          .run = print_help,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli

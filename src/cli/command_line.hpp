// Turns the command line into a command and its invocation, by the table of commands.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/command.hpp"

namespace clkiln::cli {

struct CommandLine {
  enum class Wish { kRun, kHelp, kVersion };

  Wish wish = Wish::kRun;
  const Command* command = nullptr;  ///< Null if none was named.
  Invocation invocation;             ///< Its settings are loaded only for kRun.
};

/// `words` are those after the program's name. Throws UsageError.
CommandLine parse_command_line(std::span<const std::string> words);

/// Throws UsageError, with a suggestion.
const Command& command_named(std::string_view name);

/// Whether the setting's flag may stand without a value.
bool is_switch(const base::Setting& setting);

}  // namespace clkiln::cli

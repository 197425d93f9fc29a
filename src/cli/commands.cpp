#include "cli/commands.hpp"

namespace clkiln::cli {

const std::vector<Command>& all_commands() {
  // clang-format off
  static const std::vector<Command> commands = {
      run_command(),
      env_command(),
      flush_command(),
      warm_command(),

      stats_command(),

      clear_command(),

      help_command(),
      helper_command(),
  };
  // clang-format on
  return commands;
}

}  // namespace clkiln::cli

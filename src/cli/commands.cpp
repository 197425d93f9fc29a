#include "cli/commands.hpp"

namespace clkiln::cli {

const std::vector<Command>& all_commands() {
  // clang-format off
  static const std::vector<Command> commands = {
      run_command(),
      env_command(),
      flush_command(),
      warm_command(),

      explain_command(),
      doctor_command(),
      stats_command(),
      list_command(),
      show_command(),
      config_command(),

      prune_command(),
      verify_command(),
      clear_command(),

      keygen_command(),
      push_command(),
      export_command(),
      import_command(),
      fingerprint_command(),

      help_command(),
      helper_command(),
      trial_command(),
      generate_command(),
  };
  // clang-format on
  return commands;
}

}  // namespace clkiln::cli

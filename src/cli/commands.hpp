// Each subcommand has a file of its own, which defines one of these.
#pragma once

#include "cli/command.hpp"

namespace clkiln::cli {

Command run_command();
Command env_command();
Command flush_command();
Command warm_command();

Command explain_command();
Command doctor_command();
Command stats_command();
Command list_command();
Command show_command();
Command config_command();

Command prune_command();
Command verify_command();
Command clear_command();

Command keygen_command();
Command push_command();
Command export_command();
Command import_command();
Command fingerprint_command();

Command help_command();
Command helper_command();
Command trial_command();
Command generate_command();

}  // namespace clkiln::cli

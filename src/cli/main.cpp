#include <exception>
#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "cli/help.hpp"
#include "cli/output.hpp"
#include "cli/variables.hpp"
#include "os/host.hpp"
#include "os/system.hpp"
#include "os/text.hpp"

namespace clkiln::cli {
namespace {

int run_command_line(const std::vector<std::string>& words) {
  const CommandLine line = parse_command_line(words);
  if (line.action == CommandLine::Action::kVersion) {
    print("clkiln " CLKILN_VERSION "\n");
    return kSuccess;
  }
  if (line.command == nullptr) {
    print(general_help());
    return line.action == CommandLine::Action::kHelp ? kSuccess : kUsage;
  }
  if (line.action == CommandLine::Action::kHelp) {
    print(help_for(*line.command));
    return kSuccess;
  }
  if (line.command->name != "doctor") {  // It has its own place for them.
    for (const std::string& message : mistyped_variables()) say(message);
  }
  const std::vector<std::string>& problems = line.invocation.settings.problems;
  if (!problems.empty() && !line.command->tolerates_bad_settings) {
    for (const std::string& problem : problems) say(problem);
    return kFailure;
  }
  if constexpr (os::kHasHelper) os::mark_cores_of_job();
  return line.command->run(line.invocation);
}

}  // namespace
}  // namespace clkiln::cli

int main(int argc, char** argv) {
  namespace cli = clkiln::cli;
  try {
    return cli::run_command_line(clkiln::os::command_words(argc, argv));
  } catch (const std::exception& error) {
    cli::say(error.what());
    return dynamic_cast<const cli::UsageError*>(&error) != nullptr ? cli::kUsage : cli::kFailure;
  }
}

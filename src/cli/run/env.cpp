#include "cli/commands.hpp"
#include "cli/obstacles.hpp"
#include "cli/output.hpp"
#include "cli/run/activation.hpp"
#include "cli/run/interception.hpp"
#include "cli/run/shells.hpp"
#include "os/system.hpp"
#include "settings/advice.hpp"

namespace clkiln::cli {
namespace {

int print_activation(const Invocation& invocation) {
  for (const std::string& problem : invocation.settings.problems) say(problem);
  if (const auto mistake = mistaken_max_size(invocation.settings)) say(mistake->what());
  std::string lines;  // All or none.
  for (const auto& [name, value] : activation(invocation)) {
    lines += line_to_set(invocation.value("--shell", settings::kUsualShell), name, value);
  }
  print(lines);
  if (const auto obstacle = os::kHasShim ? std::nullopt : obstacle_to_layer("")) {
    say(obstacle->what());
  }
  return kSuccess;
}

}  // namespace

Command env_command() {
  return {.name = "env",
          .summary = "Print the shell lines that turn clkiln on",
          .description =
              "For a job script or a profile: every command after the lines is cached. "
              "End a job with clkiln flush, or its end cuts pending work short.",
          .examples = {"eval \"$(clkiln env)\"", "eval \"$(clkiln env --dir /scratch/kiln)\"",
                       "clkiln env --shell powershell | Invoke-Expression"},
          .options = {via_option(),
                      {"--shell",
                       "SHELL",
                       "Whose lines to print; by default sh, and on Windows powershell",
                       {"sh", "powershell", "cmd"}}},
          .run = print_activation,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli

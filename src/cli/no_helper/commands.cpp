// In place of the commands that need the helper, on a system that has none.
#include "cli/commands.hpp"

#include "core/service/client/launch.hpp"

namespace clkiln::cli {
namespace {

/// It is in no help, and takes any words, so that the answer is the same whatever they are.
Command absent_command(std::string_view name, int (*run)(const Invocation&)) {
  return {.name = name, .run = run, .tolerates_bad_settings = true, .is_absent = true};
}

}  // namespace

Command warm_command() {
  return absent_command("warm", [](const Invocation&) -> int {
    throw service::lack_of_helper("warm", "run the application once under clkiln run");
  });
}

Command push_command() {
  return absent_command("push", [](const Invocation&) -> int {
    throw service::lack_of_helper("push", "share entries with clkiln export and import");
  });
}

Command helper_command() {
  return absent_command(
      "helper", [](const Invocation&) -> int { throw service::lack_of_helper("the helper", ""); });
}

Command flush_command() {
  return {
      .name = "flush",
      .summary = "Do nothing: on this system no work is left pending",
      .description = "Each build stores its own entry. This is for scripts that also run on Linux.",
      .examples = {"clkiln flush"},
      .run = [](const Invocation&) { return kSuccess; }};
}

}  // namespace clkiln::cli

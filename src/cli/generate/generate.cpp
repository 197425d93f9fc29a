#include "cli/generate/generate.hpp"

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace clkiln::cli {
namespace {

int print_generated_file(const Invocation& invocation) {
  const std::string& what = invocation.operands.front();
  if (what == "man") {
    print(man_page());
  } else if (what == "bash") {
    print(bash_completion());
  } else if (what == "zsh") {
    print(zsh_completion());
  } else {
    throw UsageError("generate makes man, bash or zsh");
  }
  return kSuccess;
}

}  // namespace

/// Hidden: the build runs it.
Command generate_command() {
  return {.name = "generate",
          .operands = {.name = "man|bash|zsh", .least = 1, .most = 1},
          .run = print_generated_file,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli

// Asking another program for something. For the command only, never inside an application.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "os/process.hpp"

namespace clkiln::os {

struct CommandOutput {
  std::optional<Exit> exit;  ///< Nothing if it was ended for passing a limit.
  std::string text;
};

/// Runs a program with no shell, looking for it on the PATH of `environment`, and keeps its
/// standard output. Its other streams lead nowhere. It is ended, with its children, once it has
/// printed more than `most` bytes or has run for `patience`. Throws Error if it cannot be started.
CommandOutput read_command(std::vector<std::string> arguments, const Environment& environment,
                           std::size_t most, base::Duration patience);

/// From now on, a library that writes to a closed connection gets an error, and this process lives.
void survive_closed_connections();

}  // namespace clkiln::os

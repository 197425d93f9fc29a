// Running the user's command as if clkiln were not in between. For the command only.
#pragma once

#include <string>
#include <vector>

#include "os/process.hpp"

namespace clkiln::os {

/// The file that a shell would run for `program`; empty if there is none.
base::Path find_program(const std::string& program);
/// The same, with `folders` in the place of PATH.
Path find_program(const std::string& program, std::string_view folders);

/// Replaces this process, or seems to, searching PATH as a shell does. If that fails, says why and
/// exits with a shell's status: 127 for a command that is not found, else 126.
[[noreturn]] void become(const std::vector<std::string>& command);

struct Finished {
  Exit exit;
  /// The command was told to end, and has. Nobody wants to wait any longer.
  bool interrupted = false;
};

/// Runs the command as a child with this process's streams, descriptors, signal mask and process
/// group, and passes on the signals that are sent here alone. Of the descriptors, keeps only
/// standard error. Afterwards signals stay blocked.
Finished run_in_foreground(const std::vector<std::string>& command);

/// From now on Ctrl-C kills this process, and a request to terminate ends it as `exit` says.
void allow_interruption(const Exit& exit);

/// Whether a service manager expects sockets, a watchdog or notifications to be served under this
/// process's id.
bool is_known_by_process_id();

/// Ends this process with the same status or by the same signal.
[[noreturn]] void exit_as(const Exit& exit);

/// Whether a person is watching, and processes that are left behind will be let live.
bool is_on_plain_terminal();

}  // namespace clkiln::os

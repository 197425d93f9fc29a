#include "os/command.hpp"

#include <poll.h>
#include <spawn.h>

#include <array>
#include <csignal>

#include "base/text.hpp"
#include "os/foreground.hpp"
#include "os/linux/calls.hpp"
#include "os/linux/signals.hpp"

namespace clkiln::os {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

/// In a session of its own, so that it cannot prompt on the terminal. Returns the error.
int spawn_printing_to(int output, std::vector<std::string>& arguments,
                      const Environment& environment, int& pid) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(base::concat(name, "=", value));
  const Path program = find_program(
      arguments.front(), environment.contains("PATH") ? environment.at("PATH") : "/bin:/usr/bin");
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int error = posix_spawn(&pid, program.c_str(), &streams, &attributes,
                                pointers_to(arguments).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  return error;
}

/// Whether any bytes were there.
bool read_waiting_bytes(int input, std::string& text) {
  pollfd watched{input, POLLIN, 0};
  std::array<char, 4096> piece{};
  const ssize_t size = poll(&watched, 1, 0) > 0 ? read(input, piece.data(), piece.size()) : 0;
  if (size > 0) text.append(piece.data(), size);
  return size > 0;
}

}  // namespace

CommandOutput read_command(std::vector<std::string> arguments, const Environment& environment,
                           std::size_t most, base::Duration patience) {
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If it is ignored, the status is lost.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("create", "a pipe");
  int pid = 0;
  const int error = spawn_printing_to(ends[1], arguments, environment, pid);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    fail("start", arguments.front(), error);
  }

  // Its end counts, not the pipe's: it may leave a daemon that holds the pipe open.
  CommandOutput output;
  for (const base::Stopwatch watch;; base::sleep_for(std::chrono::milliseconds(2))) {
    int status = 0;
    if (waitpid(pid, &status, WNOHANG) == pid) output.exit = exit_from(status);
    while (output.text.size() <= most && read_waiting_bytes(ends[0], output.text)) continue;
    if (output.exit || output.text.size() > most || watch.elapsed() >= patience) break;
  }
  close(ends[0]);
  if (!output.exit) {
    kill(-pid, SIGKILL);
    uninterrupted([&] { return waitpid(pid, nullptr, 0); });
  }
  return output;
}

void survive_closed_connections() {
  // Not SIG_IGN, which the programs that this one starts would inherit.
  static_cast<void>(std::signal(SIGPIPE, [](int) {}));
}

}  // namespace clkiln::os

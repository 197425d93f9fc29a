#include "os/command.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "os/foreground.hpp"
#include "os/linux/calls.hpp"

namespace clkiln::os {
namespace {

struct Pipe {
  Pipe() {
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("create", "a pipe");
    for (int& end : ends) end = above_streams(end);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() { std::ranges::for_each(ends, ::close); }

  std::array<int, 2> ends{};
};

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
  const auto path = environment.find("PATH");
  arguments.front() =
      find_program(arguments.front(), path != environment.end() ? path->second : "/bin:/usr/bin");
  const Pipe pipe;
  Child child(
      {.arguments = std::move(arguments), .environment = environment, .output = pipe.ends[1]});

  // Its end counts, not the pipe's: it may leave a daemon that holds the pipe open.
  CommandOutput output;
  const base::Stopwatch watch;
  while (!output.exit && output.text.size() <= most && watch.elapsed() < patience) {
    output.exit = child.wait(std::chrono::milliseconds(1));
    while (output.text.size() <= most && read_waiting_bytes(pipe.ends[0], output.text)) continue;
  }
  return output;
}

void survive_closed_connections() {
  // Not SIG_IGN, which the programs that this one starts would inherit.
  static_cast<void>(std::signal(SIGPIPE, [](int) {}));
}

}  // namespace clkiln::os

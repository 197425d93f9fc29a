#include "os/linux/witness.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "os/file.hpp"
#include "os/linux/calls.hpp"

namespace clkiln::os {
namespace {

/// Or `pkill clkiln` would reach it, and the command would be thought to have got that signal.
void take_another_name() {
  constexpr const char* kName = "signal-witness";
  prctl(PR_SET_NAME, kName);
  const std::size_t size = read_if_readable("/proc/self/cmdline", 1 << 24).size();
  if (size > 0) std::strncpy(program_invocation_name, kName, size - 1);  // It pads with zeros.
}

[[noreturn]] void answer_about_signals(int socket) {
  take_another_name();
  close(STDERR_FILENO);
  for (siginfo_t asked{}; read(socket, &asked, sizeof asked) == sizeof asked;) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, asked.si_signo);
    // A service manager signals one process after another. Real-time signals may come in floods.
    const timespec patience{.tv_nsec = asked.si_signo < SIGRTMIN ? 50'000'000 : 0};
    siginfo_t got{};
    const bool saw = uninterrupted([&] { return sigtimedwait(&only, &got, &patience); }) > 0 &&
                     got.si_pid == asked.si_pid;
    send(socket, &saw, sizeof saw, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

Witness::Witness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  pid_ = fork();
  close(ends[pid_ == 0 ? 0 : 1]);
  if (pid_ == 0) answer_about_signals(above_streams(ends[1]));
  socket_ = above_streams(ends[0]);
  if (pid_ < 0) stop();
}

Witness::~Witness() {
  stop();
}

bool Witness::saw(const siginfo_t& signal) {
  constexpr int kPatienceMs = 2000;
  if (socket_ < 0) return false;
  if (signal.si_signo == SIGCONT) kill(pid_, SIGCONT);  // It may have been stopped with the group.
  bool answer = false;
  pollfd watched{socket_, POLLIN, 0};
  if (send(socket_, &signal, sizeof signal, MSG_NOSIGNAL) < 0 ||
      uninterrupted([&] { return poll(&watched, 1, kPatienceMs); }) <= 0 ||
      read(socket_, &answer, sizeof answer) <= 0) {
    stop();
  }
  return answer;
}

void Witness::stop() {
  if (socket_ >= 0) close(std::exchange(socket_, -1));
  // Once it has been reaped, its id may be another's.
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  pid_ = -1;
}

}  // namespace clkiln::os

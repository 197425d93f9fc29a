#include "os/foreground.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "os/file.hpp"
#include "os/linux/calls.hpp"
#include "os/linux/spawn.hpp"

namespace clkiln::os {
namespace {

/// A signal does not say whether it was sent to one process or to its whole group, job or service.
/// This is a child that nobody signals by itself, so what it gets was sent to all.
class Witness {
 public:
  /// All signals must be blocked. If no process can be started, it sees nothing.
  Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  /// Whether it got this signal too, from the same sender. Ask about each, or it piles up.
  bool saw(const siginfo_t& signal);

 private:
  void stop();

  int pid_ = -1;
  int socket_ = -1;
};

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

constexpr std::array kTerminatingSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// With these, systemd tells a service that its sockets and its watchdog are meant for it.
constexpr std::array kPidVariables = {"LISTEN_PID", "WATCHDOG_PID"};

Exit exit_if_terminated;  // For the signal handler.

void unblock_signal(int number) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
}

/// So that whoever reads from the command, or writes to it, sees it close its end.
void let_go_of_descriptors() {
  close_from(STDERR_FILENO + 1, limit_of_descriptors());
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
    close(stream);
    static_cast<void>(open("/dev/null", O_RDWR));
  }
}

/// Reaps orphans too, as a container's first process must.
std::optional<Exit> reap_children(int command) {
  std::optional<Exit> exit;
  int status = 0;
  for (int pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (pid == command) exit = exit_from(status);
  }
  return exit;
}

void pass_on(const siginfo_t& signal, int command, Witness& witness) {
  const bool command_has_it = witness.saw(signal) && getpgid(command) == getpgrp();
  // A terminal signals the whole process group. Only its hang-up goes to the session's leader
  // alone.
  const bool hang_up = signal.si_signo == SIGHUP && getsid(0) == getpid();
  if (!command_has_it && (signal.si_code == SI_KERNEL ? hang_up : signal.si_pid != command)) {
    sigqueue(command, signal.si_signo, signal.si_value);
  }
  // A shell knows that its job has stopped only if this process does.
  if (signal.si_signo == SIGTSTP || signal.si_signo == SIGTTIN || signal.si_signo == SIGTTOU) {
    sigset_t mask;
    sigprocmask(SIG_SETMASK, nullptr, &mask);
    kill(getpid(), signal.si_signo);
    unblock_signal(signal.si_signo);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
  }
}

Finished watch(int command, const sigset_t& all, Witness& witness) {
  // Other signals than SIGTERM may mean "reload" or "cancel that line" to a command that lives on.
  constexpr base::Duration kTimeToEnd = std::chrono::seconds(10);
  bool terminated = false;
  std::optional<base::Stopwatch> since_signal;
  for (;;) {
    siginfo_t signal{};
    if (sigwaitinfo(&all, &signal) < 0) continue;
    if (signal.si_signo != SIGCHLD) {
      terminated = terminated || signal.si_signo == SIGTERM;
      if (std::ranges::count(kTerminatingSignals, signal.si_signo) > 0) since_signal.emplace();
      pass_on(signal, command, witness);
    } else if (const auto exit = reap_children(command)) {
      const bool ended_when_told = since_signal && (exit->kind != Exit::Kind::kExited ||
                                                    since_signal->elapsed() < kTimeToEnd);
      return {*exit, terminated || ended_when_told};
    }
  }
}

bool names_process(const char* variable, int pid) {
  return get_variable(variable) == std::to_string(pid);
}

bool is_in_container() {
  constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;  // PROC_PID_INIT_INO in the kernel.
  struct stat space {};
  return (stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != kFirstPidNamespace) ||
         access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0;
}

}  // namespace

Path find_program(const std::string& program) {
  return find_program(program, get_variable("PATH").value_or(""));
}

Path find_program(const std::string& program, std::string_view folders) {
  if (program.empty() || Path(program).has_parent_path()) return program;
  for (const std::string_view folder : base::split(folders, ":")) {
    Path path = Path(folder) / program;
    if (can_execute(path)) return path;
  }
  return {};
}

void become(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  const int error = errno;
  write_to_stderr(base::concat("clkiln: cannot run ", base::printable(command.front()), ": ",
                               std::generic_category().message(error), "\n"));
  _exit(error == ENOENT ? 127 : 126);
}

Finished run_in_foreground(const std::vector<std::string>& command) {
  sigset_t all;
  sigset_t mask;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &mask);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the status is lost.
  const int parent = getpid();
  const int child = fork();
  if (child < 0) fail("start", command.front());
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that cannot be passed on.
    if (getppid() != parent) _exit(1);
    static_cast<void>(std::signal(SIGCHLD, on_child));
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    for (const char* variable : kPidVariables) {
      if (names_process(variable, parent)) set_variable(variable, std::to_string(getpid()));
    }
    become(command);
  }
  let_go_of_descriptors();
  Witness witness;
  const Finished finished = watch(child, all, witness);
  give_up_precedence();
  return finished;
}

void allow_interruption(const Exit& exit) {
  exit_if_terminated = exit;
  // NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it makes system calls only.
  const auto end = [](int number) {
    // A shell stops its script only if the command died of the key that was pressed.
    const bool is_from_keyboard = number == SIGINT || number == SIGQUIT;
    exit_as(is_from_keyboard ? Exit{Exit::Kind::kKilled, number} : exit_if_terminated);
  };
  for (const int number : kTerminatingSignals) {
    if (std::signal(number, end) != SIG_IGN) unblock_signal(number);
  }
  unblock_signal(SIGTSTP);
}

bool is_known_by_process_id() {
  const auto names_this = [](const char* variable) { return names_process(variable, getpid()); };
  if (std::ranges::any_of(kPidVariables, names_this)) return true;
  // Only the main process may send notifications. Before version 248 systemd does not name it.
  return get_variable("NOTIFY_SOCKET") &&
         (get_variable("SYSTEMD_EXEC_PID") ? names_this("SYSTEMD_EXEC_PID") : getppid() == 1);
}

void exit_as(const Exit& exit) {
  if (exit.kind == Exit::Kind::kExited) _exit(exit.code);
  prctl(PR_SET_DUMPABLE, 0);  // The command's core is the one that counts.
  static_cast<void>(std::signal(exit.code, SIG_DFL));
  unblock_signal(exit.code);
  kill(getpid(), exit.code);
  _exit(128 + exit.code);  // A container's first process cannot signal itself.
}

bool is_on_plain_terminal() {
  const auto is_set = [](const char* name) { return get_variable(name).has_value(); };
  constexpr std::array kJobVariables = {"container",
                                        "KUBERNETES_SERVICE_HOST",
                                        "APPTAINER_CONTAINER",
                                        "SINGULARITY_CONTAINER",
                                        "CI",
                                        "SLURM_JOB_ID",
                                        "PBS_JOBID",
                                        "LSB_JOBID",
                                        "SGE_TASK_ID",
                                        "FLUX_JOB_ID",
                                        "_CONDOR_JOB_AD"};
  return (isatty(STDOUT_FILENO) != 0 || isatty(STDERR_FILENO) != 0) && !is_in_container() &&
         std::ranges::none_of(kJobVariables, is_set);
}

}  // namespace clkiln::os

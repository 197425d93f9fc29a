// The two ways to start a process. Both share the caller's memory until the exec, as vfork does, so
// that a large application is not copied. Until then the new process may only make system calls.
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <list>
#include <memory>

#include "base/once.hpp"
#include "os/linux/spawn.hpp"
#include "os/mutex.hpp"

#ifdef __GLIBC__
// glibc's other name for clone. The sanitizers intercept the usual one, and take it for a fork.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern "C" int __clone(int (*start)(void*), void* stack, int flags, void* argument, ...);
#define CLKILN_CLONE __clone
#else
#define CLKILN_CLONE clone
#endif

namespace clkiln::os {
namespace {

/// For starting a process that shares memory: no handler of the application's may run in it.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &mask_, nullptr); }

 private:
  sigset_t mask_{};
};

constexpr std::size_t kStackSize = 64 << 10;

/// All that the new process needs, prepared in advance.
struct Start {
  explicit Start(const Launch& launch)
      : strings(launch.arguments),
        socket(launch.socket != nullptr ? static_cast<int>(launch.socket->native()) : -1),
        output(launch.output),
        cores(cores_for(launch.environment)),
        folder(launch.folder.string()),
        folder_name(folder.c_str()) {
    for (const auto& [name, value] : launch.environment)
      strings.push_back(base::concat(name, "=", value));
    for (std::size_t i = 0; i < strings.size(); ++i) {
      if (i == launch.arguments.size()) pointers.push_back(nullptr);
      pointers.push_back(strings[i].data());
    }
    pointers.insert(pointers.end(), 2, nullptr);
    arguments = pointers.data();
    environment = arguments + launch.arguments.size() + 1;
    middle_stack = stacks.data() + kStackSize;
    final_stack = stacks.data() + 2 * kStackSize;
  }

  std::vector<std::string> strings;
  std::vector<char*> pointers;
  std::vector<char> stacks = std::vector<char>(2 * kStackSize);
  char** arguments = nullptr;
  char** environment = nullptr;
  char* middle_stack = nullptr;
  char* final_stack = nullptr;
  int socket;
  Native output;
  long descriptor_limit = limit_of_descriptors();
  cpu_set_t cores;
  std::string folder;
  const char* folder_name;
  bool dies_with_parent = false;
  int progress = -1;  ///< The end of a pipe whose closing tells the caller that the exec is over.
  int error = 0;
};

CLKILN_BEFORE_EXEC int become_program(void* argument) {
  auto* start = static_cast<Start*>(argument);
  syscall(SYS_setsid);
  if (start->dies_with_parent) syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  give_up_precedence();
  syscall(SYS_chdir, start->folder_name);
  syscall(SYS_sched_setaffinity, 0, sizeof start->cores, &start->cores);

  for (int stream = 0; stream < kInheritedSocket; ++stream) {
    syscall(SYS_close, stream);
    syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
  }
  if (start->output >= 0) syscall(SYS_dup3, start->output, STDOUT_FILENO, 0);
  if (start->socket >= 0) {
    syscall(SYS_dup3, start->socket, kInheritedSocket, 0);
    syscall(SYS_fcntl, kInheritedSocket, F_SETFD, 0);
  }
  close_from(start->socket >= 0 ? kInheritedSocket + 1 : kInheritedSocket, start->descriptor_limit);

  // As the kernel's sigaction this is SIG_DFL, and as its signal set it is empty.
  static constexpr std::uint64_t kZeros[4] = {};
  for (int number = 1; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, kZeros, nullptr, sizeof kZeros[0]);
  }
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, kZeros, nullptr, sizeof kZeros[0]);

  syscall(SYS_execve, start->arguments[0], start->arguments, start->environment);
  start->error = errno;
  return 127;
}

CLKILN_BEFORE_EXEC int start_program(void* argument) {
  auto* start = static_cast<Start*>(argument);
  const int pid =
      CLKILN_CLONE(become_program, start->final_stack, CLONE_VM | CLONE_VFORK | SIGCHLD, start);
  if (pid < 0) start->error = errno;
  return pid;
}

CLKILN_BEFORE_EXEC int start_and_leave_program(void* argument) {
  start_program(argument);
  return 0;
}

/// Stays to be the program's parent. Once the descriptors are closed the caller's thread runs on,
/// and shares `errno`, so nothing after that may fail.
CLKILN_BEFORE_EXEC int start_and_keep_program(void* argument) {
  auto* start = static_cast<Start*>(argument);
  static constexpr std::uint64_t kDefaultAction[4] = {};
  syscall(SYS_rt_sigaction, SIGCHLD, kDefaultAction, nullptr, sizeof kDefaultAction[0]);
  const int pid = start_program(start);
  const int progress = start->progress;
  close_from(progress + 1, start->descriptor_limit);
  for (int descriptor = 0; descriptor <= progress; ++descriptor) syscall(SYS_close, descriptor);
  if (pid > 0) syscall(SYS_wait4, pid, nullptr, 0, nullptr);
  return 0;
}

void reap(int pid) {
  uninterrupted([&] { return waitpid(pid, nullptr, 0); });
}

/// A clone with no exit signal is seen only by a wait that asks for clones.
bool reap_clone(int pid, int flags) {
  return uninterrupted([&] { return waitpid(pid, nullptr, flags | __WALL); }) != 0;
}

bool is_under_valgrind() {
  const auto is_its_library = [](dl_phdr_info* library, std::size_t, void*) {
    return std::strstr(library->dlpi_name, "/vgpreload_core-") != nullptr ? 1 : 0;
  };
  return dl_iterate_phdr(is_its_library, nullptr) != 0;
}

/// Starts the middle process, with no exit signal. qemu-user allows only what `fork` does.
int clone_middle(int (*function)(void*), Start& start, int flags) {
  const int pid = CLKILN_CLONE(function, start.middle_stack, flags, &start);
  return pid < 0 && errno == EINVAL ? CLKILN_CLONE(function, start.middle_stack, SIGCHLD, &start)
                                    : pid;
}

/// Whether orphans become this process's children, as they do in a container's first process.
bool adopts_orphans() {
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return getpid() == 1 || is_subreaper != 0;
}

/// Returns the error. The middle process runs on a stack in `start`, which is kept until it ends.
int start_with_keeper(std::unique_ptr<Start> start) {
  struct Keepers {
    Mutex mutex;
    std::list<std::pair<int, std::unique_ptr<Start>>> running;
  };
  Keepers& keepers = base::made_once([] { return Keepers(); });

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
  start->progress = ends[1];
  // Valgrind aborts if two processes that both run on share memory.
  const int pid = clone_middle(start_and_keep_program, *start, is_under_valgrind() ? 0 : CLONE_VM);
  const int clone_error = errno;
  close(ends[1]);
  char nothing = 0;
  if (pid > 0) uninterrupted([&] { return read(ends[0], &nothing, 1); });
  close(ends[0]);
  if (pid < 0) return clone_error;

  const int error = start->error;
  const std::lock_guard lock(keepers.mutex);
  keepers.running.remove_if([](const auto& keeper) { return reap_clone(keeper.first, WNOHANG); });
  keepers.running.emplace_back(pid, std::move(start));
  return error;
}

}  // namespace

// An exec gives a process SIGCHLD as its exit signal, so the program cannot be the caller's child.
// A middle process with no exit signal starts it, and leaves it to init.
void start_detached(const Launch& launch) {
  auto start = std::make_unique<Start>(launch);
  const AllSignalsBlocked blocked;
  int error = 0;
  if (adopts_orphans()) {
    error = start_with_keeper(std::move(start));
  } else {
    const int pid = clone_middle(start_and_leave_program, *start, CLONE_VM | CLONE_VFORK);
    error = pid < 0 ? errno : start->error;
    if (pid > 0) reap_clone(pid, 0);
  }
  if (error != 0) fail("start", launch.arguments.front(), error);
}

OrphanKeeper::OrphanKeeper() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

OrphanKeeper::~OrphanKeeper() {
  while (waitpid(-1, nullptr, __WALL) > 0 || errno == EINTR) continue;
}

std::string Exit::in_words() const {
  if (kind == Kind::kExited) return "ended with status " + std::to_string(code);
  return base::concat(kind == Kind::kKilled ? "was ended by signal " : "crashed with signal ",
                      std::to_string(code), " (", strsignal(code), ")");
}

Child::Child(const Launch& launch) {
  Start start(launch);
  start.dies_with_parent = true;
  const AllSignalsBlocked blocked;
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If it is ignored, the status is lost.
  pid_ = start_program(&start);
  if (start.error == 0) return;
  if (pid_ > 0) reap(pid_);
  fail("start", launch.arguments.front(), start.error);
}

Child::~Child() {
  if (exit_) return;
  kill(-pid_, SIGKILL);
  reap(pid_);
}

std::optional<Exit> Child::wait(base::Duration patience) {
  for (const base::Stopwatch watch; !exit_; base::sleep_for(std::chrono::milliseconds(2))) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == pid_) return exit_ = exit_from(status);
    if (watch.elapsed() >= patience) break;
  }
  return exit_;
}

}  // namespace clkiln::os

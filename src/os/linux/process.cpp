#include "os/process.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "base/path.hpp"
#include "base/text.hpp"
#include "os/exit.hpp"
#include "os/file.hpp"
#include "os/linux/calls.hpp"
#include "os/linux/proc.hpp"
#include "os/module.hpp"

namespace clkiln::os {
namespace {

ProcessStatus status_of(const std::string& process) {
  return status_in("/proc/" + process);
}

std::string this_container() {
  std::string container(base::trim(read_if_readable("/proc/sys/kernel/random/boot_id")));
  for (const char* path : {"/proc/self/ns/pid", "/proc/self/ns/mnt"}) {
    if (struct stat space{}; stat(path, &space) == 0)
      container += "-" + std::to_string(space.st_ino);
  }
  return container;
}

}  // namespace

ProcessId this_process() {
  return {this_container(), static_cast<std::uint64_t>(getpid()), status_of("self").started};
}

int this_pid() {
  return getpid();
}

bool is_running(const ProcessId& process) {
  const ProcessStatus status = status_of(std::to_string(process.pid));
  return status.state != 0 && status.state != 'Z' && status.started == process.started;
}

bool is_stopped(int pid) {
  const char state = status_of(std::to_string(pid)).state;
  return state == 'T' || state == 't';
}

std::vector<int> ancestors(std::size_t most) {
  std::vector<int> all;
  for (int pid = getppid(); pid > 1; pid = status_of(std::to_string(pid)).parent) {
    all.push_back(pid);
    if (all.size() == most) break;
  }
  return all;
}

base::Duration time_of_this_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + base::Duration(time.tv_nsec);
}

base::Duration time_waited_for_a_core() noexcept {
  const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::array<char, 128> bytes{};
  const ssize_t size = read(file, bytes.data(), bytes.size());
  close(file);
  std::string_view text(bytes.data(), std::max<ssize_t>(size, 0));
  text.remove_prefix(text.find(' ') + 1);
  return base::Duration(base::as_number<std::int64_t>(text.substr(0, text.find(' '))).value_or(0));
}

base::Time start_of_this_process() {
  timespec up{};
  clock_gettime(CLOCK_BOOTTIME, &up);
  const base::Duration tick = base::Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
  const base::Time boot =
      base::now() - std::chrono::seconds(up.tv_sec) - base::Duration(up.tv_nsec);
  return boot + tick * static_cast<std::int64_t>(status_of("self").started);
}

std::vector<std::string> arguments(int pid) {
  const std::string text = read_if_readable(
      base::concat("/proc/", pid == this_pid() ? "self" : std::to_string(pid), "/cmdline"),
      std::size_t{4} << 20);
  const std::vector<std::string_view> words = base::split(text, std::string_view("\0", 1));
  return {words.begin() + (words.empty() ? 0 : 1), words.end()};
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string program_name() {
  return program_invocation_short_name;
}

base::Path program_path() {
  return real_path("/proc/self/exe");
}

std::string read_own_memory(std::uintptr_t address, std::size_t size) {
  std::string bytes(size, '\0');
  const int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  if (memory < 0) return {};
  const ssize_t count =
      uninterrupted([&] { return pread(memory, bytes.data(), size, static_cast<off_t>(address)); });
  close(memory);
  return count == std::ssize(bytes) ? bytes : "";
}

std::string inherited_conditions() {
  std::string text = read_if_readable("/proc/self/cgroup");
  for (const auto resource : {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NPROC}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    text += " " + std::to_string(limit.rlim_cur);
  }
  // The call that gives the mask also sets it, which would affect the other threads.
  const std::string status = read_if_readable("/proc/self/status");
  for (const std::string_view line : base::split(status, "\n")) {
    if (line.starts_with("Umask:")) text += line;
  }
  return text + " " + std::to_string(std::max(getpriority(PRIO_PROCESS, 0), 0));
}

void forbid_core_dumps() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
}

bool open_files_are_scarce() {
  constexpr int kEnough = 32;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  int unused = 0;
  int descriptor = static_cast<int>(std::min<rlim_t>(limit.rlim_cur, INT_MAX));
  while (unused < kEnough && --descriptor >= 0) unused += fcntl(descriptor, F_GETFD) < 0 ? 1 : 0;
  return unused < kEnough;
}

void lower_priority() {
  constexpr int kNiceness = 10;
  setpriority(PRIO_PROCESS, 0, std::max(kNiceness, getpriority(PRIO_PROCESS, 0)));
  // With autogroups, niceness counts only within a session, and a helper has one to itself.
  if (getsid(0) != getpid()) return;
  const int group = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
  if (group < 0) return;
  // It may fail: the kernel allows only a few such changes a second.
  dprintf(group, "%d", kNiceness);
  close(group);
}

// A handler from `atexit` runs only after the destructors of all that is made later, such as the
// statics of a compiler. Those of the exiting thread's own variables come before any of them.
void before_exit(void (*function)()) noexcept {
  if (syscall(SYS_gettid) == getpid()) before_exit_here(function);
  static_cast<void>(std::atexit(function));
}

void before_exit_here(void (*function)()) noexcept {
  struct AtThreadEnd {
    void (*call)() = nullptr;
    ~AtThreadEnd() {
      if (call != nullptr) call();
    }
  };
  thread_local AtThreadEnd at_end;
  at_end.call = function;
}

bool other_threads_were_ended() noexcept {
  return false;
}

}  // namespace clkiln::os

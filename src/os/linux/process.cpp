#include "os/process.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>

#include "base/path.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/linux/calls.hpp"
#include "os/memory.hpp"

namespace clkiln::os {
namespace {

/// Empty where /proc is not mounted, or the process has gone.
std::string read_proc(const std::string& name) {
  constexpr std::size_t kLimit = 1 << 16;
  try {
    return read_file("/proc/" + name, kLimit).value_or("");
  } catch (const Error&) {
    return {};
  }
}

struct ProcessStatus {
  char state = 0;
  std::uint64_t started = 0;
};

ProcessStatus status_of(const std::string& process) {
  // The fields after the name, which is in brackets and may hold anything. See proc(5).
  constexpr std::size_t kStartField = 19;
  const std::string text = read_proc(process + "/stat");
  const auto fields = base::split(std::string_view(text).substr(text.rfind(')') + 1), " ");
  ProcessStatus status;
  if (fields.size() <= kStartField) return status;
  status.state = fields[0][0];
  std::from_chars(fields[kStartField].begin(), fields[kStartField].end(), status.started);
  return status;
}

std::string this_container() {
  std::string container(base::trim(read_proc("sys/kernel/random/boot_id")));
  for (const char* space : {"/proc/self/ns/pid", "/proc/self/ns/mnt"}) {
    try {
      if (const auto info = file_info(space)) container += "-" + std::to_string(info->id.second);
    } catch (const Error&) {
      continue;
    }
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

std::string program_name() {
  return program_invocation_short_name;
}

base::Path program_path() {
  return real_path("/proc/self/exe");
}

OwnMemory::OwnMemory() : file_(File::open("/proc/self/mem", File::Access::kRead)) {}

std::string OwnMemory::read(std::uintptr_t address, std::size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t count = uninterrupted([&] {
    return pread(static_cast<int>(file_.native()), bytes.data(), size, static_cast<off_t>(address));
  });
  return count == std::ssize(bytes) ? bytes : "";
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
  try {
    const File group = File::open("/proc/self/autogroup", File::Access::kUpdate);
    if (group) group.write(std::to_string(kNiceness));
  } catch (const Error&) {
    // The kernel has no autogroups, or allows only a few such changes a second.
  }
}

}  // namespace clkiln::os

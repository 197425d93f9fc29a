#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "os/file.hpp"
#include "os/host.hpp"
#include "os/linux/calls.hpp"
#include "os/linux/proc.hpp"
#include "os/linux/spawn.hpp"

namespace clkiln::os {
namespace {

cpu_set_t cores_of(int process) {
  cpu_set_t cores;
  if (sched_getaffinity(process, sizeof cores, &cores) != 0) CPU_ZERO(&cores);
  return cores;
}

/// In cores and rounded up; 0 for none.
std::uint64_t time_quota_of(const ControlGroup& group) {
  const auto read = [&](const char* name) { return read_if_readable(group.folder / name); };
  const std::string text =
      group.is_version_two ? read("cpu.max") : read("cpu.cfs_quota_us") + read("cpu.cfs_period_us");
  const std::vector<std::string_view> words = base::split(text, " \n");
  if (words.size() != 2) return 0;
  const auto quota = base::as_number<std::uint64_t>(words[0]).value_or(0);  // Or "max", or "-1".
  const auto period = base::as_number<std::uint64_t>(words[1]).value_or(0);
  return period == 0 ? 0 : (quota + period - 1) / period;
}

unsigned within_time_quotas(long count) {
  std::uint64_t cores = count > 0 ? count : std::max(1L, sysconf(_SC_NPROCESSORS_ONLN));
  for (const ControlGroup& group : control_groups("cpu")) {
    if (const std::uint64_t quota = time_quota_of(group)) cores = std::min(cores, quota);
  }
  return cores;
}

std::string marks_of(const cpu_set_t& cores) {
  std::string marks;
  for (int core = 0; core < CPU_SETSIZE; ++core) marks += CPU_ISSET(core, &cores) ? '1' : '0';
  return marks.substr(0, marks.rfind('1') + 1);
}

cpu_set_t cores_in(std::string_view marks) {
  cpu_set_t cores{};
  for (std::size_t core = 0; core < marks.size(); ++core) {
    if (marks[core] == '1') CPU_SET(core, &cores);
  }
  return cores;
}

/// With no mark, those of the main thread; or, if that is pinned to one, those of the parent too.
cpu_set_t cores_of_job() {
  cpu_set_t cores = cores_of(getpid());
  const auto marks = get_variable(kJobCoresVariable);
  if (!marks && CPU_COUNT(&cores) != 1) return cores;
  const cpu_set_t more = marks ? cores_in(*marks) : cores_of(getppid());
  CPU_OR(&cores, &cores, &more);
  return cores;
}

}  // namespace

unsigned core_count() {
  const cpu_set_t allowed = cores_of(0);
  return within_time_quotas(CPU_COUNT(&allowed));
}

unsigned core_count(std::string_view marks) {
  return within_time_quotas(std::ranges::count(marks, '1'));
}

void mark_cores_of_job() {
  set_variable(kJobCoresVariable, marks_of(cores_of(0)));
}

std::string marks_of_job_cores() {
  return marks_of(cores_of_job());
}

cpu_set_t cores_for(const Environment& environment) {
  const auto marks = environment.find(kJobCoresVariable);
  return marks == environment.end() ? cores_of_job() : cores_in(marks->second);
}

CLKILN_BEFORE_EXEC void give_up_precedence() {
  const long policy = syscall(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK;
  static constexpr sched_param kNone{};
  if (policy == SCHED_FIFO || policy == SCHED_RR) {
    syscall(SYS_sched_setscheduler, 0, SCHED_OTHER, &kNone);
  }
  constexpr long kNiceZero = 20;  // The system call gives 20 less the niceness.
  if (syscall(SYS_getpriority, PRIO_PROCESS, 0) > kNiceZero) {
    syscall(SYS_setpriority, PRIO_PROCESS, 0, 0);
  }
  // See ioprio_set(2); glibc has no header for it.
  constexpr int kProcess = 1;
  constexpr int kClassShift = 13;
  constexpr int kRealTime = 1;
  if (syscall(SYS_ioprio_get, kProcess, 0) >> kClassShift == kRealTime) {
    syscall(SYS_ioprio_set, kProcess, 0, 0);
  }
}

}  // namespace clkiln::os

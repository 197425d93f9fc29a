// An OpenCL application that knows nothing of clkiln. Its arguments are steps, "name" or
// "name=value", which it takes in order; docs/dev/testing.md lists them.

#include <unistd.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <sys/wait.h>
#endif

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <thread>

#include "support/gate.hpp"
#include "support/probe/job.hpp"
#include "support/probe/report.hpp"
#include "support/text.hpp"

namespace probe {
namespace {

// Steps that shape the builds after them.
bool configure(Job& job, const std::string& step, const std::string& value) {
  if (step == "options") {
    job.options = value;
  } else if (step == "options-in") {
    job.options = support::read_text(value);
  } else if (step == "null-options") {
    job.options.reset();
  } else if (step == "devices") {
    job.devices = value;
  } else if (step == "contexts") {
    job.contexts = std::stoi(value);
  } else if (step == "threads") {
    job.threads = std::stoi(value);
  } else if (step == "programs") {
    job.programs = std::stoi(value);
  } else if (step == "variant") {
    job.variant = std::stoi(value);
  } else if (step == "variant-per-thread") {
    job.variant_per_thread = true;
  } else if (step == "local-size") {
    job.local_size = std::stoul(value);
  } else if (step == "launch") {
    job.launch = value != "0";
  } else if (step == "save-binary") {
    job.binary_file = value;
  } else if (step == "cancelled") {
    job.cancelled = true;
  } else if (step == "print") {
    job.print = value != "0";
  } else {
    return false;
  }
  return true;
}

bool start_build(Job job, const std::string& step, const std::string& value) {
  job.link = step == "link";
  job.from_binary = step == "load";
  job.files = job.link ? support::split(value, ",") : std::vector{value};
  if (step == "build" || step == "link" || step == "load") {
    run(job);
  } else if (step == "background") {
    std::thread(run, job).detach();
  } else {
    return false;
  }
  return true;
}

#ifdef _WIN32

bool control_system(const std::string& step, const std::string& value) {
  return step == "set-for-windows" && SetEnvironmentVariableA(value.c_str(), "1") != 0;
}

#else

pid_t checked_fork() {
  const pid_t child = ::fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  return child;
}

// Returns in the child, which takes the remaining steps. The parent ends as the child does.
void continue_in_child() {
  const pid_t child = checked_fork();
  if (child == 0) return;
  int status = 0;
  ::waitpid(child, &status, 0);
  std::exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

// Leaves a child that holds what it inherited, except the standard streams, until the gate opens.
void leave_idle_child(const std::string& gate) {
  if (checked_fork() != 0) return;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(stream);
  support::wait_at_gate(gate);
  ::_exit(0);
}

// The kernel's timer hits a process however busy the machine is; a test's `kill` may come too late.
void die_in(long microseconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  const itimerspec delay{{}, {microseconds / 1'000'000, microseconds % 1'000'000 * 1000 + 1}};
  timer_t timer{};
  if (::timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
      ::timer_settime(timer, 0, &delay, nullptr) != 0) {
    throw std::runtime_error("cannot set a timer");
  }
}

void report_usage() {
  const auto count = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  const auto pages = support::split(support::read_text("/proc/self/statm").value_or(""), " ");
  siginfo_t child{};
  const bool has_child = ::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
  Report()
      .number("pid", ::getpid())
      .number("resident_bytes", std::stoll(pages.at(1)) * ::getpagesize())
      .number("descriptors", count("/proc/self/fd"))
      .number("threads", count("/proc/self/task"))
      .number("has_child", has_child ? 1 : 0)
      .print();
}

bool control_system(const std::string& step, const std::string& value) {
  if (step == "die-in") {
    die_in(std::stol(value));
  } else if (step == "fork") {
    continue_in_child();
  } else if (step == "idle-child") {
    leave_idle_child(value);
  } else if (step == "usage") {
    report_usage();
  } else {
    return false;
  }
  return true;
}

#endif

// Steps that act on the process.
bool control(const std::string& step, const std::string& value) {
  if (step == "gate") {
    support::wait_at_gate(value);
  } else if (step == "await") {
    while (!std::filesystem::exists(value)) ::usleep(5000);
  } else if (step == "pause") {
    ::usleep(std::stoul(value));
  } else if (step == "chdir") {
    std::filesystem::current_path(value);
  } else if (step == "_exit") {
    ::_exit(0);
  } else {
    return control_system(step, value);
  }
  return true;
}

void take_steps(char** steps) {
  Job job;
  for (; *steps != nullptr; ++steps) {
    const std::string argument = *steps;
    const size_t equals = argument.find('=');
    const std::string step = argument.substr(0, equals);
    const std::string value = equals == std::string::npos ? "" : argument.substr(equals + 1);
    if (step == "exec") {
      ::execvp(steps[1], steps + 1);
      throw std::runtime_error("cannot exec");
    }
    if (!configure(job, step, value) && !start_build(job, step, value) && !control(step, value)) {
      throw std::runtime_error("unknown step: " + argument);
    }
  }
}

}  // namespace
}  // namespace probe

int main(int /*argc*/, char** argv) try {
  probe::take_steps(argv + 1);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "probe: " << error.what() << '\n';
  return 1;
}

// Starting and watching processes. Failures are std::system_error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"

namespace clkiln::base {

/// The number under which a new process finds `Launch::channel`.
inline constexpr int kChannelDescriptor = 3;

struct Launch {
  std::vector<std::string> arguments;  ///< The first is the program's path.
  Environment environment;
  /// A descriptor for the new process to find as its number 3. It gets no other: its standard
  /// streams are /dev/null.
  int channel = -1;
};

/// Starts a process in a session of its own that this one never hears of again: no SIGCHLD, and
/// nothing for `wait` to find. Safe inside an application.
void start_detached(const Launch& launch);

/// How a process ended.
struct Exit {
  int code = 0;
  int signal = 0;  ///< Non-zero if a signal ended it.

  static Exit from_wait_status(int status);
  [[nodiscard]] bool succeeded() const { return code == 0 && signal == 0; }
};

/// An ordinary child, for the command only. It dies with the thread that started it, and is killed
/// with its own children if it outlives this object.
class Child {
 public:
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Nothing while it runs.
  std::optional<Exit> poll();
  Exit wait();

 private:
  int pid_ = 0;
  std::optional<Exit> exit_;
};

/// Names a process for good, though process ids are reused and repeat between containers.
struct ProcessId {
  std::string place;  ///< The boot and the container in which `pid` has a meaning.
  std::uint64_t pid = 0;
  std::uint64_t started = 0;
};

ProcessId this_process();
int this_pid();
/// For a process in this one's place.
bool is_running(const ProcessId& process);
/// Whether a signal or a debugger has stopped it.
bool is_stopped(int pid);

std::string program_name();
std::string program_path();
unsigned core_count();
void lower_priority();
void forbid_core_dumps();
/// Whether so few descriptors are left that holding one could fail the driver.
bool descriptors_are_scarce();

}  // namespace clkiln::base

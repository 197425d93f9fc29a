// Starting and watching processes. Failures are os::Error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/host.hpp"
#include "os/socket.hpp"

namespace clkiln::os {

struct Launch {
  std::vector<std::string> arguments;  ///< The first is the program's path.
  Environment environment;  ///< With kJobCoresVariable, it gets those cores, and else this job's.
  /// For the new process to take with `Socket::inherited`. It inherits nothing else, and its
  /// standard streams lead nowhere.
  const Socket* socket = nullptr;
  base::Path folder;   ///< To work in, if it is named and still exists.
  Native output = -1;  ///< On Linux, a pipe that takes the standard output after all.
};

/// Starts a process that this one never hears of again: it gets no signal, and has no child to
/// wait for. Safe inside an application.
void start_detached(const Launch& launch);

/// For the helper. While one lives, this process adopts the orphans among its descendants, and it
/// waits for them all at the end. Otherwise an application that adopts orphans would get them.
class OrphanKeeper {
 public:
  OrphanKeeper();
  OrphanKeeper(const OrphanKeeper&) = delete;
  OrphanKeeper& operator=(const OrphanKeeper&) = delete;
  ~OrphanKeeper();
};

/// How a process ended.
struct Exit {
  enum class Kind {
    kExited,
    kCrashed,
    kKilled,  ///< From outside, as at the end of a container.
  };
  Kind kind = Kind::kExited;
  int code = 0;  ///< The exit status; for the other kinds, a number that only src/os reads.

  [[nodiscard]] bool succeeded() const { return kind == Kind::kExited && code == 0; }
  /// "ended with status 3", "crashed with signal 11 (Segmentation fault)".
  [[nodiscard]] std::string in_words() const;
};

/// An ordinary child, for the command only. It dies with the thread that started it, and is killed
/// with its own children if it outlives this object.
class Child {
 public:
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Nothing if it still runs after `patience`.
  std::optional<Exit> wait(base::Duration patience);

 private:
  int pid_ = 0;
  // On Windows, the process and the job that holds its children.
  [[maybe_unused]] Native process_ = 0;
  [[maybe_unused]] Native job_ = 0;
  std::optional<Exit> exit_;
};

/// Names a process for good, though process ids are reused and repeat between containers.
struct ProcessId {
  std::string container;  ///< The boot and the container in which `pid` has a meaning.
  std::uint64_t pid = 0;
  std::uint64_t started = 0;

  auto operator<=>(const ProcessId&) const = default;
};

ProcessId this_process();
int this_pid();
/// For a process in this one's container.
bool is_running(const ProcessId& process);
/// Whether a signal or a debugger has stopped it.
bool is_stopped(int pid);

/// This process's parent, its parent, and so on, as far as the system says; `most` of them.
std::vector<int> ancestors(std::size_t most);
/// No later than it really was.
base::Time start_of_this_process();
/// How long this thread has been on a processor.
base::Duration time_of_this_thread();
/// How long it has been ready to run and had none. Zero if the system does not say.
base::Duration time_waited_for_a_core() noexcept;
/// This process's, without the program's name. Empty if the system does not say.
std::vector<std::string> arguments(int pid);
std::string host_name();

std::string program_name();
base::Path program_path();

/// As text: what a process that this one starts would get from it, and could not change. That is
/// its control groups, resource limits, niceness and file mask.
std::string inherited_conditions();

void lower_priority();
void forbid_core_dumps();
/// Whether this process may open so few more files that holding one could fail the driver.
bool open_files_are_scarce();

}  // namespace clkiln::os

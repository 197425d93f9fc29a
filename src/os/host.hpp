// The machine and the user that this process runs as.
#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/path.hpp"
#include "base/time.hpp"

namespace clkiln::os {

using Environment = std::map<std::string, std::string>;

/// Nothing in a set-uid process, whose environment is a stranger's.
std::optional<std::string> get_variable(const std::string& name);
/// Also in a set-uid process: this is what a driver sees.
Environment variables_where(const std::function<bool(std::string_view name)>& is_wanted);
inline Environment current_environment() {
  return variables_where([](std::string_view) { return true; });
}
/// As the process got it. Nothing if the system does not say, or the program has written over it.
const std::optional<Environment>& first_environment();

void set_variable(const std::string& name, const std::string& value);
void unset_variable(const std::string& name);
bool is_set_uid();
/// Whether this process runs as Windows' administrator, in which the loader reads no variable.
bool is_elevated();
/// Fit for a file's name.
std::string user_id();

/// These are empty if the user has no home.
base::Path home_folder();
base::Path user_cache_folder();
/// The same, with the home that the user's account names, whatever HOME says.
base::Path account_cache_folder();
base::Path user_settings_folder();
base::Path system_settings_folder();
base::Path temporary_folder();
/// One that a container can write to even if all else in it is read-only.
base::Path memory_folder();

/// The cores that this process may use, or its control group's share of time, if that is less.
unsigned core_count();
/// The same for a process that has the cores of `marks`.
unsigned core_count(std::string_view marks);
/// The bytes that the machine has available, or this process's control group, if that is less.
std::uint64_t spare_memory();
/// For the command. Helpers of this process and its descendants get the cores that it has now,
/// however an application pins itself.
void mark_cores_of_job();
/// A 0 or a 1 for each core, from the first.
inline constexpr const char* kJobCoresVariable = "CLKILN_JOB_CORES";
/// In that form, the cores that a helper of this process should get.
std::string marks_of_job_cores();
/// The instruction sets that this processor and kernel allow, as text. Leaves out what a microcode
/// update or a hypervisor changes without changing compiled code.
std::string processor_features();

/// Of the PCI device at this address, as text; empty if the system does not say.
std::string pci_revision(unsigned domain, unsigned bus, unsigned device, unsigned function);

/// Sixteen hex digits that no other process, container or host will pick.
std::string unique_id();

enum class Stream { kOutput, kErrors };
bool is_terminal(Stream stream);
/// Never ends the process, whatever the stream leads to.
void write_to_stderr(std::string_view bytes) noexcept;

/// The calling thread's stack, a frame to a line. A function has its name only if its program or
/// library exports it; otherwise the line gives the offset for addr2line.
std::string backtrace();

/// For a call from an application. Puts `errno` back as it was, and puts off a cancellation of the
/// thread, which would unwind through code that cannot allow it.
class CallerGuard {
 public:
  CallerGuard();
  CallerGuard(const CallerGuard&) = delete;
  CallerGuard& operator=(const CallerGuard&) = delete;
  ~CallerGuard();

 private:
  int errno_ = errno;
  int cancel_state_ = 0;  ///< On Windows, the thread's last error.
};

}  // namespace clkiln::os

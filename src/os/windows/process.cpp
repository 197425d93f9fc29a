#include "os/process.hpp"

#include <array>
#include <bit>

#include "base/text.hpp"
#include "os/exit.hpp"
#include "os/module.hpp"
#include "os/mutex.hpp"
#include "os/text.hpp"
#include "os/variable_reads.hpp"
#include "os/windows/calls.hpp"

namespace clkiln::os {
namespace {

std::uint64_t start_of(HANDLE process) {
  std::array<FILETIME, 4> times{};
  GetProcessTimes(process, times.data(), &times[1], &times[2], &times[3]);
  return std::uint64_t{times[0].dwHighDateTime} << 32U | times[0].dwLowDateTime;
}

}  // namespace

// A start is a time of day, so the boot does not matter.
ProcessId this_process() {
  return {get_variable("COMPUTERNAME").value_or(""), GetCurrentProcessId(),
          start_of(GetCurrentProcess())};
}

int this_pid() {
  return static_cast<int>(GetCurrentProcessId());
}

bool is_running(const ProcessId& process) {
  const Handle opened(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE,
                                  static_cast<DWORD>(process.pid)));
  return opened && WaitForSingleObject(opened.get(), 0) == WAIT_TIMEOUT &&
         start_of(opened.get()) == process.started;
}

std::vector<int> ancestors(std::size_t /*most*/) {
  return {};
}

base::Duration time_of_this_thread() {
  FILETIME unused{};
  FILETIME user{};
  GetThreadTimes(GetCurrentThread(), &unused, &unused, &unused, &user);
  return base::Duration((std::uint64_t{user.dwHighDateTime} << 32U | user.dwLowDateTime) * 100);
}

base::Duration time_waited_for_a_core() noexcept {
  return {};
}

base::Time start_of_this_process() {
  constexpr std::uint64_t kUnitsBefore1970 = 116'444'736'000'000'000;
  return base::Time(base::Duration((start_of(GetCurrentProcess()) - kUnitsBefore1970) * 100));
}

std::vector<std::string> arguments(int pid) {
  if (pid != this_pid()) return {};
  return command_words(0, nullptr);
}

std::string host_name() {
  return get_variable("COMPUTERNAME").value_or("");
}

std::string program_name() {
  return narrow(program_path().stem().native());
}

base::Path program_path() {
  return module_path(nullptr);
}

// A process may have sixteen million.
bool open_files_are_scarce() {
  return false;
}

std::string Exit::in_words() const {
  return kind == Kind::kExited
             ? "ended with status " + std::to_string(code)
             : "crashed with exception 0x" + base::hex_digits(static_cast<DWORD>(code));
}

std::string backtrace() {
  std::array<void*, 62> frames{};
  const std::size_t count = CaptureStackBackTrace(0, frames.size(), frames.data(), nullptr);
  std::string lines;
  for (std::size_t i = 0; i < count; ++i) {
    void* start = nullptr;
    RtlPcToFileHeader(frames.at(i), &start);
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(frames.at(i)) - reinterpret_cast<std::uintptr_t>(start);
    lines += base::concat(base::printable(library_holding(frames.at(i)).string()), "(+0x",
                          base::hex_digits(offset), ")\n");
  }
  return lines;
}

// By the time that a DLL hears of the exit, the other threads have been ended.
void before_exit(void (* /*function*/)()) noexcept {}

void before_exit_here(void (* /*function*/)()) noexcept {}

bool other_threads_were_ended() noexcept {
  static const auto is_shutting_down = core_function<BOOLEAN>("RtlDllShutdownInProgress");
  return is_shutting_down() != 0;
}

// Nothing forks, so there is no list of them to keep.
Mutex::Mutex() = default;
Mutex::~Mutex() {}

std::string read_own_memory(std::uintptr_t address, std::size_t size) {
  std::string bytes(size, '\0');
  SIZE_T count = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  ReadProcessMemory(GetCurrentProcess(), reinterpret_cast<const void*>(address), bytes.data(), size,
                    &count);
  return bytes.substr(0, count);
}

std::set<std::string> variables_read_by(const std::function<void()>& work) {
  work();
  return {};
}

unsigned core_count() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  return own != all ? std::popcount(own) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

// Windows lists devices by their names, not their addresses.
std::string pci_revision(unsigned /*domain*/, unsigned /*bus*/, unsigned /*device*/,
                         unsigned /*function*/) {
  return {};
}

}  // namespace clkiln::os

// A preloaded library that fails the file operations of one module, and nobody else's.
// docs/dev/testing.md lists the FAULT_* variables that steer it.

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

long number(const char* name) {
  return std::strtol(variable(name), nullptr, 10);
}

bool is_watched(const void* caller) {
  Dl_info module{};
  if (::dladdr(caller, &module) == 0 || *variable("FAULT_IN") == '\0') return false;
  return std::strcmp(::basename(module.dli_fname), variable("FAULT_IN")) == 0;
}

void note(const char* call) {
  std::FILE* log = std::fopen(variable("FAULT_LOG"), "ae");
  if (log == nullptr) return;
  static_cast<void>(std::fprintf(log, "%s\n", call));
  static_cast<void>(std::fclose(log));
}

bool is_due(const char* call, const void* caller) {
  static std::atomic<long> calls = 0;
  const char* only = variable("FAULT_CALL");
  if ((*only != '\0' && std::strcmp(only, call) != 0) || !is_watched(caller)) return false;
  const long turn = ++calls;
  if (turn < number("FAULT_AT") || (turn > number("FAULT_AT") && number("FAULT_LASTS") == 0)) {
    return false;
  }
  note(call);
  return true;
}

template <class Result>
Result fault(Result failure) {
  errno = static_cast<int>(number("FAULT_ERROR"));
  if (errno == 0) static_cast<void>(std::raise(SIGKILL));
  return failure;
}

template <class Function>
Function* next_after(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

#define REAL(name) next_after(name, #name)
#define DUE(call) is_due(call, __builtin_return_address(0))

// The parameters have glibc's reserved names in its headers.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp)
#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  const char* hung = variable("FAULT_HANGS_IN");
  while (*hung != '\0' && std::strstr(path, hung) != nullptr) pause();
  return DUE("open") ? fault(-1) : REAL(open)(path, flags, mode);
}

int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const bool locks = command == F_SETLK || command == F_GETLK;
  return locks && DUE("lock") ? fault(-1) : REAL(fcntl)(file, command, argument);
}

// A disk fills, and a process dies, in the middle of a write.
ssize_t write(int file, const void* data, size_t size) {
  if (!DUE("write")) return REAL(write)(file, data, size);
  if (number("FAULT_ERROR") != EINTR) REAL(write)(file, data, size / 2);
  return fault(-1);
}

// The descriptor is gone whatever the result.
int close(int file) {
  const int result = REAL(close)(file);
  return DUE("close") ? fault(-1) : result;
}

ssize_t pwrite(int file, const void* data, size_t size, off_t offset) {
  return DUE("pwrite") ? fault(-1) : REAL(pwrite)(file, data, size, offset);
}

ssize_t pread(int file, void* data, size_t size, off_t offset) {
  return DUE("pread") ? fault(-1) : REAL(pread)(file, data, size, offset);
}

int stat(const char* path, struct stat* status) noexcept {
  return DUE("stat") ? fault(-1) : REAL(stat)(path, status);
}

int fstat(int file, struct stat* status) noexcept {
  return DUE("fstat") ? fault(-1) : REAL(fstat)(file, status);
}

int faccessat(int folder, const char* path, int mode, int flags) noexcept {
  return DUE("faccessat") ? fault(-1) : REAL(faccessat)(folder, path, mode, flags);
}

int futimens(int file, const timespec times[2]) noexcept {
  return DUE("futimens") ? fault(-1) : REAL(futimens)(file, times);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return DUE("mkdir") ? fault(-1) : REAL(mkdir)(path, mode);
}

int rename(const char* from, const char* to) noexcept {
  return DUE("rename") ? fault(-1) : REAL(rename)(from, to);
}

int unlink(const char* path) noexcept {
  return DUE("unlink") ? fault(-1) : REAL(unlink)(path);
}

DIR* opendir(const char* path) {
  return DUE("opendir") ? fault<DIR*>(nullptr) : REAL(opendir)(path);
}

dirent* readdir(DIR* folder) {
  return DUE("readdir") ? fault<dirent*>(nullptr) : REAL(readdir)(folder);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp)

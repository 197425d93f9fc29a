// The stand-ins for an observed library's imports. Each does just what the C library would.
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "os/hooks.hpp"
#include "os/host.hpp"

namespace clkiln::os {
namespace {

thread_local const ObserverScope* innermost_scope = nullptr;
std::atomic<void (*)(const char*, const char*) noexcept> variable_listener = nullptr;

void tell_used(const char* activity, const char* path) {
  const CallerGuard guard;
  if (Observer* observer = ObserverScope::current())
    observer->used(activity, path != nullptr ? path : "");
}

void tell_opened(const char* path, bool only_reads, int descriptor) {
  Observer* observer = ObserverScope::current();
  if (observer == nullptr) return;
  const bool is_absent = descriptor < 0 && (errno == ENOENT || errno == ENOTDIR);
  const CallerGuard guard;
  struct stat status {};
  if (!only_reads) {
    observer->used("writing", path);
  } else if (is_absent) {
    observer->opened(path, std::nullopt);
  } else if (fstat(descriptor, &status) == 0) {
    observer->opened(path, FileInfo::Id(status.st_dev, status.st_ino));
  } else {
    observer->failed_to_open(path);
  }
}

FILE* observed_fopen(const char* path, const char* mode) {
  FILE* file = std::fopen(path, mode);
  tell_opened(path, *mode == 'r' && std::strchr(mode, '+') == nullptr,
              file != nullptr ? fileno(file) : -1);
  return file;
}

int observed_open(const char* path, int flags, mode_t mode) {
  const int descriptor = open(path, flags, mode);
  tell_opened(path, (flags & (O_ACCMODE | O_CREAT)) == O_RDONLY, descriptor);
  return descriptor;
}

int observed_openat(int folder, const char* path, int flags, mode_t mode) {
  if (folder == AT_FDCWD) return observed_open(path, flags, mode);
  tell_used("opening", path);
  return openat(folder, path, flags, mode);
}

int observed_stat(const char* path, struct stat* status) {
  const int result = stat(path, status);
  Observer* observer = ObserverScope::current();
  if (observer != nullptr && result == 0 && !S_ISDIR(status->st_mode)) {
    const CallerGuard guard;
    observer->found(path, {status->st_dev, status->st_ino}, S_ISREG(status->st_mode));
  }
  return result;
}

// A library that was built before glibc 2.33 calls this. A 64-bit system has one layout.
int observed_old_stat(int /*layout*/, const char* path, struct stat* status) {
  return observed_stat(path, status);
}

template <char* (*Get)(const char*)>
char* observed_getenv(const char* name) {
  char* value = Get(name);
  const CallerGuard guard;
  variable_listener.load()(name, value);
  if (Observer* observer = ObserverScope::current()) observer->read_variable();
  return value;
}

DIR* observed_opendir(const char* path) {
  tell_used("listing", path);
  return opendir(path);
}

int observed_access(const char* path, int mode) {
  tell_used("testing", path);
  return access(path, mode);
}

ssize_t observed_readlink(const char* path, char* target, std::size_t size) {
  tell_used("following", path);
  return readlink(path, target, size);
}

char* observed_realpath(const char* path, char* resolved) {
  tell_used("following", path);
  return realpath(path, resolved);
}

int observed_mkdir(const char* path, mode_t mode) {
  tell_used("making", path);
  return mkdir(path, mode);
}

int observed_system(const char* command) {
  tell_used("starting", "a program");
  return std::system(command);  // NOLINT(cert-env33-c): the library's own call.
}

pid_t observed_fork() {
  tell_used("starting", "a program");
  return fork();
}

}  // namespace

struct ThreadStart {
  void* (*function)(void*);
  void* argument;
  std::shared_ptr<Observer> observer;

  static int create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                    void* argument) {
    if (innermost_scope == nullptr) return pthread_create(thread, attributes, function, argument);
    auto* start = new (std::nothrow) ThreadStart{function, argument, innermost_scope->observer_};
    const int error = start != nullptr ? pthread_create(thread, attributes, run, start) : EAGAIN;
    if (error != 0) delete start;
    return error;
  }

  static void* run(void* data) {
    const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(data));
    const ObserverScope scope(start->observer);
    return start->function(start->argument);
  }
};

ObserverScope::ObserverScope(std::shared_ptr<Observer> observer)
    : observer_(std::move(observer)), outer_(std::exchange(innermost_scope, this)) {}

ObserverScope::~ObserverScope() {
  innermost_scope = outer_;
}

Observer* ObserverScope::current() {
  return innermost_scope != nullptr ? innermost_scope->observer_.get() : nullptr;
}

void observe(const PinnedLibrary& library,
             void (*note_variable)(const char* name, const char* value) noexcept) {
  variable_listener = note_variable;
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  library.replace_imports({{"fopen", address(observed_fopen)},
                           {"fopen64", address(observed_fopen)},
                           {"open", address(observed_open)},
                           {"open64", address(observed_open)},
                           {"openat", address(observed_openat)},
                           {"openat64", address(observed_openat)},
                           {"stat", address(observed_stat)},
                           {"stat64", address(observed_stat)},
                           {"__xstat", address(observed_old_stat)},
                           {"__xstat64", address(observed_old_stat)},
                           {"getenv", address(observed_getenv<getenv>)},
                           {"secure_getenv", address(observed_getenv<secure_getenv>)},
                           {"opendir", address(observed_opendir)},
                           {"access", address(observed_access)},
                           {"readlink", address(observed_readlink)},
                           {"realpath", address(observed_realpath)},
                           {"mkdir", address(observed_mkdir)},
                           {"system", address(observed_system)},
                           {"fork", address(observed_fork)},
                           {"pthread_create", address(ThreadStart::create)}});
}

}  // namespace clkiln::os

// Is preloaded into every program, and loads clkiln's front for a compiler once the program has
// that compiler. It defines none of the compiler's functions, so the program finds the very library
// that it would have found, or none. The build names the front and the compiler's functions.
//
// A program has the compiler from its start, or asks dlsym for it or for a plug-in that links
// against it. dlopen is left alone: a stand-in could not use its caller's search path.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define VISIBLE __attribute__((visibility("default")))

// In the versions that every glibc has, since a program may bring an older one than the system's.
#define OLDEST(name) __asm__(".symver " #name ", " #name "@" CLKILN_DLSYM_VERSION)
OLDEST(dladdr);
OLDEST(dlerror);
OLDEST(dlopen);
OLDEST(dlvsym);

typedef void* (*Lookup)(void* handle, const char* name);

static _Atomic(Lookup) next_dlsym;
/// Where a lookup has last found the compiler with the front before it.
static _Atomic(void*) served;

static Lookup find_next_dlsym(void) {
  if (next_dlsym == NULL) {
    void* found = dlvsym(RTLD_NEXT, "dlsym", CLKILN_DLSYM_VERSION);
    Lookup lookup = NULL;
    memcpy(&lookup, &found, sizeof lookup);
    next_dlsym = lookup;
  }
  return next_dlsym;
}

static void attach_front(void) {
  Dl_info self;
  char path[PATH_MAX];
  if (dladdr((void*)&served, &self) == 0) return;
  const char* slash = strrchr(self.dli_fname, '/');
  const int length = slash != NULL ? (int)(slash + 1 - self.dli_fname) : 0;
  if (snprintf(path, sizeof path, "%.*s%s", length, self.dli_fname, CLKILN_FRONT) >= PATH_MAX)
    return;
  void* front = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* found = front != NULL ? find_next_dlsym()(front, CLKILN_FRONT_FUNCTION) : NULL;
  void (*attach)(void) = NULL;
  memcpy(&attach, &found, sizeof attach);
  if (attach != NULL) attach();
}

static void attach_if_reached(void* handle) {
  const void* compiler = find_next_dlsym()(handle, CLKILN_COMPILER_FUNCTION);
  if (compiler == NULL || compiler == served) return;
  attach_front();
  served = find_next_dlsym()(handle, CLKILN_COMPILER_FUNCTION);
}

// Sanitizers and allocators ask for RTLD_NEXT before they can serve any call.
__attribute__((noinline)) static void before_lookup(void* handle, const char* name) {
  // A lookup that fails allocates, and a wrapper of malloc may then come here again.
  static _Thread_local int is_looking;
  const int saved = errno;
  if (handle != RTLD_NEXT && handle != RTLD_DEFAULT) {
    if (is_looking++ == 0) attach_if_reached(handle);
    --is_looking;
  } else {
    const char* prefix = CLKILN_COMPILER_PREFIX;
    for (; *prefix != '\0' && *prefix == *name; ++prefix) ++name;
    if (*prefix == '\0') attach_front();
  }
  errno = saved;
}

// It must end in a jump, not a call: the real one takes its caller's place from the return address.
VISIBLE void* dlsym(void* handle, const char* name) {
  before_lookup(handle, name);
  return find_next_dlsym()(handle, name);
}

__attribute__((constructor)) static void look_at_start(void) {
  const int saved = errno;
  attach_if_reached(RTLD_DEFAULT);
  while (dlerror() != NULL) continue;  // The second call frees the message.
  errno = saved;
}

// Or AddressSanitizer would refuse to start behind a preloaded library.
VISIBLE const char* __asan_default_options(void) {  // NOLINT(bugprone-reserved-identifier)
  return "verify_asan_link_order=0";
}

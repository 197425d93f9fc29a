// Makes the fake driver one that opens its compiler by name, which no table of the linker shows.

#include <dlfcn.h>

extern "C" [[gnu::visibility("default")]] void* fake_open_backend() {
  return ::dlopen("libfake_backend.so.1", RTLD_NOW);
}

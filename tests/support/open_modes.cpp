// Preloaded, it shows every file below OPEN_MODES_BELOW with mode 777, as some network and Windows
// file systems do.

#include <dlfcn.h>
#include <sys/stat.h>

#include <cstdlib>
#include <string_view>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" __attribute__((visibility("default"))) int stat(const char* path,
                                                           struct stat* status) noexcept {
  const int result = reinterpret_cast<decltype(&stat)>(dlsym(RTLD_NEXT, "stat"))(path, status);
  const char* folder = std::getenv("OPEN_MODES_BELOW");
  if (result == 0 && folder != nullptr && std::string_view(path).starts_with(folder))
    status->st_mode |= ACCESSPERMS;
  return result;
}

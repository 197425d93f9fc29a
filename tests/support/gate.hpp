#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>

namespace support {

// Holds the caller at a known point, so that a test needs no timing: creates `path`.reached, then
// waits until `path` exists.
inline void wait_at_gate(const std::string& path) {
  const int reached = ::open((path + ".reached").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (reached >= 0) ::close(reached);
  while (::access(path.c_str(), F_OK) != 0) ::usleep(5000);
}

}  // namespace support

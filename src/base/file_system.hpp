// What the command asks of file systems, and a build never does. Failures are std::system_error.
#pragma once

#include <cstdint>
#include <string>

namespace clkiln::base {

struct FileSystem {
  std::uint64_t free_bytes = 0;  ///< For this user.
  bool allows_code = true;       ///< False if it is mounted `noexec`.
};

FileSystem file_system_of(const std::string& path);

/// The path itself if it exists, or else the nearest folder above it that does.
std::string nearest_existing(std::string path);

void set_permissions(const std::string& path, std::uint32_t permissions);

}  // namespace clkiln::base

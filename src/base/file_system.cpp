#include "base/file_system.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/path.hpp"
#include "base/system_error.hpp"

namespace clkiln::base {

FileSystem file_system_of(const std::string& path) {
  struct statvfs status {};
  if (uninterrupted([&] { return statvfs(path.c_str(), &status); }) != 0) fail("examine", path);
  return {std::uint64_t{status.f_bavail} * status.f_frsize, (status.f_flag & ST_NOEXEC) == 0};
}

std::string nearest_existing(std::string path) {
  while (access(path.c_str(), F_OK) != 0 && parent_of(path) != path) path = parent_of(path);
  return path;
}

void set_permissions(const std::string& path, std::uint32_t permissions) {
  if (chmod(path.c_str(), permissions) != 0) fail("set the permissions of", path);
}

}  // namespace clkiln::base

#include "os/paths.hpp"

#include <system_error>

namespace clkiln::os {

bool is_absolute(const Path& path) {
  return path.is_absolute();
}

Path joined(const Path& folder, const Path& path) {
  return folder / path;
}

bool is_null_device(const Path& path) {
  return path == "/dev/null";
}

std::vector<Path> decodings_of(std::string_view bytes) {
  std::vector<Path> paths;
  paths.emplace_back(bytes);
  return paths;
}

std::vector<Path> paths_in(const Path& folder, const Path& name) {
  std::vector<Path> paths;
  paths.push_back(folder / name);
  return paths;
}

std::string comparable_file_name(std::string_view bytes) {
  return base::file_name_of(bytes);
}

FileInfo::Id id_for_includes(const Path& /*path*/, const FileInfo& info) {
  return info.id;
}

Path real_path(const Path& path) {
  std::error_code code;
  Path real = std::filesystem::canonical(path, code);
  return code ? path : real;
}

std::optional<std::uint64_t> free_bytes(const Path& path) {
  std::error_code code;
  const std::filesystem::space_info space = std::filesystem::space(path, code);
  if (code || space.capacity == 0) return std::nullopt;
  return space.available;
}

bool is_symbolic_link(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_symlink(path, ignored);
}

Path link_target(const Path& path) {
  std::error_code ignored;
  return path.parent_path() / std::filesystem::read_symlink(path, ignored);
}

}  // namespace clkiln::os

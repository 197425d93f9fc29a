#include "base/path.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/system_error.hpp"

namespace clkiln::base {
namespace {

using MallocedText = std::unique_ptr<char, decltype(&std::free)>;

std::vector<std::string_view> steps_of(std::string_view path) {
  std::vector<std::string_view> steps = split(path, "/");
  std::erase(steps, ".");
  return steps;
}

}  // namespace

std::string join_path(std::string_view folder, std::string_view name) {
  if (folder.empty() || name.starts_with('/')) return std::string(name);
  return concat(folder, folder.ends_with('/') ? "" : "/", name);
}

std::string parent_of(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

bool is_below(std::string_view path, std::string_view folder) {
  if (folder.empty() || path.starts_with('/') != folder.starts_with('/')) return false;
  const std::vector<std::string_view> inner = steps_of(path);
  const std::vector<std::string_view> outer = steps_of(folder);
  return std::ranges::find(inner, "..") == inner.end() &&
         std::ranges::mismatch(outer, inner).in1 == outer.end();
}

std::string working_folder() {
  const MallocedText path(getcwd(nullptr, 0), &std::free);
  return path ? path.get() : "";
}

void set_working_folder(const std::string& path) {
  if (chdir(path.c_str()) != 0) fail("enter", path);
}

std::string real_path(const std::string& path) {
  const MallocedText real(realpath(path.c_str(), nullptr), &std::free);
  return real ? real.get() : path;
}

}  // namespace clkiln::base

// Where the Windows tests' build tells of a driver of Linux below Wine's OpenCL.dll, which Windows'
// own functions know nothing of. Its code is in tests/windows/support/wine.cpp; no other build has
// any.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace clkiln::os {

#ifdef CLKILN_TESTS_UNDER_WINE
bool has_wines_loader();
bool is_hosts(const Path& library);
bool sees_same_file(const Path& driver, std::string_view path);
std::optional<Path> host_mapping_at(const void* address);
std::vector<Path> host_libraries();
const std::vector<std::string>* host_variables();
#else
inline bool has_wines_loader() {
  return false;
}
inline bool is_hosts(const Path& /*library*/) {
  return false;
}
inline bool sees_same_file(const Path& /*driver*/, std::string_view /*path*/) {
  return true;
}
inline std::optional<Path> host_mapping_at(const void* /*address*/) {
  return std::nullopt;
}
inline std::vector<Path> host_libraries() {
  return {};
}
inline const std::vector<std::string>* host_variables() {
  return nullptr;
}
#endif

}  // namespace clkiln::os

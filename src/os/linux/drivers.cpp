// Linux has no DLLs and no registry, and a process has one environment.
#include "os/drivers.hpp"
#include "os/host.hpp"

namespace clkiln::os {

std::vector<NearbyDll> dlls_near(const Path& /*driver*/) {
  return {};
}

std::string variable_with_two_values(
    const std::function<bool(std::string_view name)>& /*is_wanted*/) {
  return {};
}

std::string registry_values(std::string_view /*key*/) {
  return {};
}

bool is_elevated() {
  return false;
}

}  // namespace clkiln::os

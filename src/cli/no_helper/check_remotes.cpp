#include "cli/doctor/checkup.hpp"
#include "core/service/client/launch.hpp"

namespace clkiln::cli {

Checks check_remotes(const settings::Settings& settings, const store::Folder& /*folder*/) {
  if (!settings.remote.empty()) return {fault_from("remote", service::lack_of_remotes(), "")};
  return {noted(
      "helper",
      service::lack_of_helper("the helper", "").cause() +
          ", so there are no remotes, no warm, no work ahead, and no machine code on NVIDIA")};
}

}  // namespace clkiln::cli

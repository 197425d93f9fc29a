// From a request to its keys.
#include <algorithm>

#include "core/key/bypass.hpp"
#include "opencl/build/steps.hpp"

namespace clkiln::opencl {
namespace {

Target target_for(cl_device_id device, std::shared_ptr<const cl::Identity> identity,
                  const scan::Recipe& recipe) {
  const cl::Quirks& quirks = *identity->quirks;
  const bool is_executable = scan::makes_executable(recipe);
  const bool may_lose_arguments =
      quirks.objects_forget_arguments && recipe.kind == key::Kind::kLink;
  return {
      {.key = scan::key_of(recipe, *identity),
       .device_name = identity->device_name,
       .may_gain_supplement = is_executable && (quirks.keeps_program_folders ||
                                                quirks.takes_machine_code || may_lose_arguments),
       .is_captured_later = is_executable && quirks.slow_export},
      {device},
      std::move(identity)};
}

}  // namespace

Targets make_targets(cl::Identities& identities, const BuildRequest& request) {
  Targets targets;
  for (cl_device_id device : request.devices) {
    const std::shared_ptr<const cl::Identity> identity = identities.of(device, request.context);
    // There is no telling whether the driver read a variable before it changed, or after.
    if (cl::code_variables(*identity->quirks) != identity->variables) {
      throw key::Bypass(key::Reason::kDriverEnvironment, "a variable changed while running");
    }
    const auto twin = std::ranges::find_if(
        targets, [&](const Target& target) { return target.identity->facts == identity->facts; });
    if (twin != targets.end()) {
      twin->devices.push_back(device);
    } else {
      targets.push_back(target_for(device, identity, request.recipe));
    }
  }
  std::ranges::sort(targets, {}, [](const Target& target) { return target.key.digest; });
  return targets;
}

}  // namespace clkiln::opencl

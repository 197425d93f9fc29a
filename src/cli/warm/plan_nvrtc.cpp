#include "base/text.hpp"
#include "cli/warm/warm_plan.hpp"
#include "nvrtc/recording.hpp"

namespace clkiln::cli {

// Only a worker can tell whether an entry's conditions hold.
WarmItems plan_nvrtc(const settings::Settings& settings, const Compilers& compilers,
                     const base::Digest& id, const store::Recording& stored) {
  nvrtc::decode_recipe(stored.recipe);
  WarmItem model{.name = name_of_recording(stored, id, "a program"),
                 .recorded_time = stored.compile_time};
  if (compilers.nvrtcs.empty()) {
    model.reply = {Status::kSkipped, settings.nvrtc
                                         ? "there is no NVRTC; activate the application's "
                                           "environment, or put NVRTC's folder on LD_LIBRARY_PATH"
                                         : "the nvrtc setting is off"};
    return compilers.are_chosen ? WarmItems() : WarmItems{model};
  }
  for (const auto& [name, variable] : stored.variables) {
    const std::optional<service::Reply> skipped = skipped_for(name, variable);
    if (skipped) return {{.name = model.name, .reply = *skipped}};
  }
  std::vector<std::string> architectures = compilers.architectures;
  if (architectures.empty()) architectures.emplace_back();
  WarmItems items;
  for (const base::Path& library : compilers.nvrtcs) {
    model.setup = nvrtc::setup_for(settings, library, compilers.package_folders);
    for (const std::string& architecture : architectures) {
      WarmItem& item = items.emplace_back(model);
      item.device_name = base::trim(base::concat(base::file_name_of(library), " ", architecture));
      item.make_job = [id, architecture] { return nvrtc::to_job({id, architecture}); };
    }
  }
  return items;
}

}  // namespace clkiln::cli

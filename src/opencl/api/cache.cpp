#include "opencl/api/cache.hpp"

#include <map>

#include "base/text.hpp"
#include "opencl/api/batch.hpp"
#include "opencl/api/ending.hpp"
#include "opencl/api/refusal.hpp"
#include "opencl/api/request.hpp"
#include "opencl/cl/variables.hpp"
#include "os/file.hpp"
#include "os/host.hpp"

namespace clkiln::api {
namespace {

constexpr std::size_t kDefaultMaxPrograms = 1024;

/// A mistake in the environment or a file only goes to the log; one in the code is refused.
settings::LoadedSettings settings_of(const clkiln_config& config) {
  require(config.settings != nullptr || config.setting_count == 0, CL_INVALID_VALUE,
          "the configuration counts settings, but their array is null");
  std::map<std::string, std::string> given;
  for (const auto& [name, value] : std::span(config.settings, config.setting_count)) {
    const settings::Setting* setting = settings::find_setting(view(name));
    if (setting == nullptr) {
      throw Refusal(CLKILN_INVALID_SETTING, settings::unknown_setting_message(view(name)));
    }
    settings::Settings trial;
    if (const auto problem = setting->assign(trial, view(value), os::working_folder()))
      throw Refusal(CLKILN_INVALID_SETTING, base::concat(setting->name, ": ", problem->what()));
    given[std::string(setting->name)] = view(value);
  }
  return settings::load_settings(given);
}

[[gnu::constructor]] void sample_variables_at_load() noexcept {
  cl::sample_variables();
}

bool lacks_precision(const DeviceResult& outcome) {
  return outcome.status == CLKILN_HALF_UNSUPPORTED || outcome.status == CLKILN_DOUBLE_UNSUPPORTED;
}

}  // namespace

Cache::Cache(const clkiln_config& config)
    : opencl_(OpenCl::of(config)),
      cl_(opencl_.functions()),
      backtraces_(config.backtraces != CL_FALSE),
      builder_(std::make_shared<opencl::Builder>(cl_, settings_of(config),
                                                 config.max_binary_bytes != 0
                                                     ? config.max_binary_bytes
                                                     : opencl::Builder::kDefaultMemorySize)),
      defaults_(cl_),
      programs_(config.max_programs != 0 ? config.max_programs : kDefaultMaxPrograms) {
  cl::sample_variables();
  note_cache(builder_->settings());
}

ResultPtr Cache::build(Targets targets, const clkiln_request* request) {
  if (targets.size() == 1) {
    opencl_.find(targets.front());
    clkiln_request room;
    const ResolvedTarget resolved(cl_, targets.front());
    const Query query{resolved.context(), resolved.devices(), defaults_.stamp(resolved),
                      &readable(request, room)};
    if (ResultPtr hit = programs_.find(query)) return hit;
  }
  return finish(start(targets, {&request, 1}), Unsupported::kFails);
}

ResultPtr Cache::build_privately(const clkiln_target& target, const clkiln_request& request) {
  const ResolvedTarget resolved = resolve_checked(target);
  validate(request);
  Body body(request);
  const Plan plan = make_plan(cl_, resolved, body, defaults_.snapshot(resolved).preambles);
  return ResultPtr(plan.outcomes(resolved.devices(), builder_));
}

StartedBuilds Cache::start(Targets targets, Requests requests) {
  require(!targets.empty(), CL_INVALID_VALUE, "there is no target; give a context or a queue");
  std::vector<ResolvedTarget> resolved_targets;
  for (const clkiln_target& target : targets) resolved_targets.push_back(resolve_checked(target));
  std::vector<clkiln_request> known;
  for (const clkiln_request* request : requests) {
    clkiln_request room;
    validate(known.emplace_back(readable(request, room)));
  }

  StartedBuilds pending{.backtrace = backtraces_ ? os::backtrace() : ""};
  for (const clkiln_request& request : known) {
    Body body(request);
    for (const ResolvedTarget& resolved : resolved_targets)
      pending.builds.push_back(join_or_start(resolved, body));
  }
  return pending;
}

PendingBuildPtr Cache::join_or_start(const ResolvedTarget& resolved, Body& body) {
  const Defaults::Snapshot defaults = defaults_.snapshot(resolved);
  const auto query = std::make_shared<const KeptQuery>(
      cl_, Query{resolved.context(), resolved.devices(), defaults.stamp, &body.request()});
  const auto plan = [&] { return make_plan(cl_, resolved, body, defaults.preambles); };
  if (body.request().write_source != nullptr) return programs_.join(query, plan);

  // A source that is found by its content is only as fresh as its headers, and those are the
  // engine's to check, every time.
  Plan planned = plan();
  if (!is_self_contained(planned, *builder_)) {
    return std::make_shared<PendingBuild>(query, std::move(planned));
  }
  return programs_.join(query, [&] { return std::move(planned); });
}

ResultPtr Cache::finish(const StartedBuilds& pending, Unsupported unsupported) {
  std::vector<Compilation*> compilations;
  for (const PendingBuildPtr& build : pending.builds) {
    for (const auto& compilation : build->plan().compilations)
      compilations.push_back(compilation.get());
  }
  run_batch(builder_, compilations);

  std::vector<DeviceResult> outcomes;
  bool failed = false;
  for (const PendingBuildPtr& build : pending.builds) {
    const ResultPtr result = programs_.finish(*build, builder_);
    for (const DeviceResult& outcome : result->outcomes) {
      if (unsupported == Unsupported::kPassedOver && lacks_precision(outcome)) continue;
      failed = failed || outcome.status != CL_SUCCESS;
      outcomes.push_back(outcome);
    }
  }
  return ResultPtr(std::move(outcomes), failed ? pending.backtrace : "");
}

void Cache::set_defaults(const clkiln_target& target, const Preamble& preamble) {
  defaults_.set(resolve_checked(target), preamble);
}

void Cache::forget(cl_context context) {
  if (context == nullptr) return;
  programs_.drop(context);
  defaults_.forget(context);
}

void Cache::clear() {
  programs_.drop(nullptr);
  builder_->store().cache.clear_memory();
}

ResolvedTarget Cache::resolve_checked(const clkiln_target& target) const {
  opencl_.find(target);
  ResolvedTarget resolved(cl_, target);
  resolved.validate(cl_);
  return resolved;
}

}  // namespace clkiln::api

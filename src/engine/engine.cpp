#include "engine/engine.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "engine/build.hpp"
#include "engine/pass_through.hpp"

namespace clkiln::engine {

key::Recipe with_build_options(key::Recipe recipe, const base::Settings& settings) {
  if (settings.build_options.empty()) return recipe;
  const std::string own = recipe.options.value_or("");
  recipe.options = base::concat(own, own.empty() ? "" : " ", settings.build_options);
  return recipe;
}

Engine::Engine(const cl::Dispatch& cl, const base::LoadedSettings& settings,
               std::size_t memory_size)
    : cl_(cl), tiers_(settings.values, memory_size), identities_(cl) {
  const std::string& log = settings.values.log;
  for (const std::string& problem : settings.problems) base::log_line(log, problem);
  if (settings.values.mode != base::Mode::kOff && !tiers_.folder().problem().empty()) {
    base::log_line(log, tiers_.folder().problem());
  }
}

Result Engine::build(Job job) {
  const PassThrough pass_through(cl_, job.devices.front());
  const std::string& extra = settings().build_options;
  if (extra.empty() || job.recipe.kind == key::Kind::kLink) {
    return Build(*this, job, std::move(job.recipe)).run();
  }

  Result result = Build(*this, job, with_build_options(job.recipe, settings())).run();
  if (result.built.status == CL_SUCCESS) return result;

  // A bad setting never fails a build.
  result = Build(*this, job, std::move(job.recipe)).run();
  if (result.built.status == CL_SUCCESS) {
    tiers_.record_error(base::concat("build_options: the build fails with \"", extra,
                                     "\", so it was made without them"));
  }
  return result;
}

void Engine::record_bypass(key::Kind kind, const key::Bypass& bypass) const noexcept {
  if (settings().mode == base::Mode::kOff) return;
  try {
    tiers_.record({.outcome = store::Outcome::kBypass,
                   .kind = kind,
                   .reason = std::string(bypass.reason().id),
                   .detail = bypass.what()});
  } catch (const std::bad_alloc&) {
    // It goes uncounted.
  }
}

}  // namespace clkiln::engine

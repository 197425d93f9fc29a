#include "engine/engine.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "client/tasks.hpp"
#include "engine/pass_through.hpp"
#include "store/program_name.hpp"
#include "store/recording.hpp"

namespace clkiln::engine {

PathEnd Engine::run(const BuildRequest& request, Targets targets) {
  const base::Stopwatch watch;
  Leases leases;
  targets = find_locally(store_.cache, std::move(targets));
  if (request.policy.looks_ahead) targets = note_in_order(lookahead_, std::move(targets));
  if (!all_found(targets) && request.policy.leases_and_fetches) {
    leases = take_leases(store_, targets);
    // Whoever held a lease may have stored the entry.
    targets = find_locally(store_.cache, std::move(targets));
    auto fetched =
        fetch(store_, remotes_, request.recipe, settings().lease_timeout - watch.elapsed(),
              std::move(targets), std::move(leases));
    targets = std::move(fetched.first);
    leases = std::move(fetched.second);
    // A build that has workers of its own keeps the cores busy already.
    if (request.policy.workers == nullptr) compile_ahead(cl_, lookahead_, targets, leases);
  }
  if (!all_found(targets)) targets = compile_apart(cl_, store_, request, std::move(targets));

  cl_int refusal = CL_SUCCESS;
  if (all_found(targets)) {
    leases.clear();
    std::vector<store::EntryPtr> entries = entries_of(request, targets);
    cl::Built loaded = request.policy.loads ? load(cl_, store_, request, targets) : cl::Built();
    if (loaded.status == CL_SUCCESS)
      return {std::move(targets), std::move(loaded), std::move(entries)};
    refusal = loaded.status;
  }

  Compiled compiled = compile_all(cl_, store_, request, targets);
  if (compiled.built.status == CL_SUCCESS)
    targets = drop_refused(store_, refusal, std::move(targets));
  targets = capture(cl_, store_, request, compiled, std::move(targets));
  return {std::move(targets), std::move(compiled.built)};
}

key::Recipe with_build_options(key::Recipe recipe, const settings::Settings& settings) {
  if (settings.build_options.empty()) return recipe;
  const std::string own = recipe.options.value_or("");
  recipe.options = base::concat(own, own.empty() ? "" : " ", settings.build_options);
  return recipe;
}

Engine::Engine(const cl::Dispatch& cl, const settings::LoadedSettings& settings,
               std::size_t memory_size)
    : cl_(cl), store_(settings.values, memory_size), identities_(cl) {
  for (const std::string& problem : settings.problems) store::log_line(settings.values, problem);
  if (settings.values.mode != settings::Mode::kOff && store_.folder.problem()) {
    store::log_line(settings.values, store_.folder.problem()->what());
  }
}

BuildResult Engine::build(BuildRequest request) {
  const PassThrough pass_through(cl_, request.devices.front());
  const std::string& extra = settings().build_options;
  if (extra.empty() || request.recipe.kind == key::Kind::kLink)
    return build_once(std::move(request));

  BuildRequest with_extra = request;
  with_extra.recipe = with_build_options(request.recipe, settings());
  BuildResult result = build_once(std::move(with_extra));
  if (result.built.status == CL_SUCCESS) return result;
  // A bad setting never fails a build.
  result = build_once(std::move(request));
  if (result.built.status == CL_SUCCESS) {
    store_.log.record_error(base::concat("build_options: the build fails with \"", extra,
                                         "\", so it was made without them"));
  }
  return result;
}

BuildResult Engine::build_once(BuildRequest request) {
  const base::Stopwatch watch;
  std::optional<key::Bypass> bypass;
  std::optional<PathEnd> end;
  bool dumped = false;
  try {
    if (settings().mode != settings::Mode::kOff) {
      for (cl_device_id device : request.devices) {
        key::add_driver(request.recipe, *identities_.of(device));
      }
      request.policy.looks_ahead = true;
      key::resolve(request.recipe, settings());
      Targets targets = make_targets(identities_, request);
      dump(cl_, store_, request, targets);
      dumped = true;
      end = run(request, std::move(targets));
    }
  } catch (const key::Bypass& cause) {
    bypass = cause;
  } catch (const std::exception& error) {
    store_.log.record_error(error.what());
    bypass.emplace(key::Reason::kInternalError, error.what());
  }
  if (end) return record(std::move(request), *std::move(end), watch.elapsed());

  if (!dumped) dump(cl_, store_, request, {});
  Compiled compiled = compile_all(cl_, store_, request, {});
  if (bypass) {
    record_bypass(request.recipe, request.devices[0], compiled.built, *bypass, watch.elapsed());
  }
  return {.built = std::move(compiled.built),
          .recipe = std::make_shared<const key::Recipe>(std::move(request.recipe))};
}

BuildResult Engine::record(BuildRequest request, PathEnd end, base::Duration elapsed) {
  BuildResult result{store::Outcome::kHit, store::Tier::kNone, std::move(end.built),
                     std::move(end.entries),
                     std::make_shared<const key::Recipe>(std::move(request.recipe))};
  const key::Recipe& recipe = *result.recipe;
  result.has_key = std::ranges::none_of(end.targets, [](const Target& target) {
    return target.found.miss.reason == store::MissReason::kHeaderChanged;
  });
  result.is_untrusted = result.entries.empty()
                            ? request.has_untrusted_input
                            : std::ranges::any_of(result.entries, [](const auto& entry) {
                                return is_untrusted(*entry);
                              });

  for (Target& target : end.targets) {
    const store::Found& found = target.found;
    if (!target.error.empty())
      store_.log.record_error("the capture failed: " + target.error, target.key.digest,
                              store::ErrorKind::kNotCaptured);
    store::Event event{
        .kind = recipe.kind,
        .device_name = target.identity->device_name,
        .kernels = found.entry ? base::join(kernel_names(*found.entry), ";") : target.kernels,
        .key = {target.key.digest},
        .elapsed = elapsed};
    if (event.kernels.empty()) event.program = store::name_of_program(recipe);
    if (target.compiled) {
      if (target.outlook) lookahead_.note_compile(*target.outlook, target.compile_time);
      result.outcome = event.outcome = store::Outcome::kMiss;
      event.key = std::move(target.key);
      event.compile_time = target.compile_time;
      event.reason = id_of(found.miss.reason);
      event.detail = found.miss.detail;
    } else {
      event.outcome = store::Outcome::kHit;
      event.tier = found.tier;
      event.compile_time = found.entry->compile_time;
      result.tier = std::max(result.tier, found.tier);
      if (found.tier != store::Tier::kMemory)
        client::queue_machine_code(store_, *target.identity, *found.entry, recipe.options,
                                   client::Age::kOld);
    }
    if (result.built.status == CL_SUCCESS && result.has_key && &target == &end.targets.front()) {
      keep_recording(store_, recipe, event.kernels, event.compile_time);
    }
    store_.log.record(std::move(event));
  }
  if (result.outcome == store::Outcome::kMiss) result.tier = store::Tier::kNone;
  return result;
}

void Engine::record_bypass(const key::Recipe& recipe, cl_device_id device, const cl::Built& built,
                           const key::Bypass& bypass, base::Duration elapsed) const {
  if (settings().mode == settings::Mode::kOff) return;
  store::Event event{.outcome = store::Outcome::kBypass,
                     .kind = recipe.kind,
                     .device_name = cl::ask(cl_.clGetDeviceInfo, device, CL_DEVICE_NAME).text(),
                     .elapsed = elapsed,
                     .compile_time = elapsed,
                     .reason = std::string(text_of(bypass.reason()).id),
                     .detail = bypass.what(),
                     .program = store::name_of_program(recipe)};
  try {
    if (built.status == CL_SUCCESS && built.program && key::makes_executable(recipe) &&
        cl_.clCreateKernelsInProgram != nullptr) {
      const store::Entry facts{
          .kernels = cl::describe_kernels(cl_, built.program.get(), cl::quirks_of(cl_, device))};
      event.kernels = base::join(kernel_names(facts), ";");
    }
  } catch (const cl::Error&) {
    // The name from its source will do.
  }
  store_.log.record(std::move(event));
}

}  // namespace clkiln::engine

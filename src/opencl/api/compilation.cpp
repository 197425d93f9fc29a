#include "opencl/api/compilation.hpp"

#include <map>

#include "base/path.hpp"
#include "base/text.hpp"
#include "opencl/api/ending.hpp"
#include "opencl/build/answers.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/build/recover.hpp"
#include "opencl/scan/includes.hpp"

namespace clkiln::api {
namespace {

cl_uint origin_of(const opencl::BuildResult& result) {
  if (result.outcome != store::Outcome::kHit) return CLKILN_ORIGIN_COMPILER;
  if (result.tier == store::Tier::kMemory) return CLKILN_ORIGIN_MEMORY;
  return result.tier == store::Tier::kRemote ? CLKILN_ORIGIN_REMOTE : CLKILN_ORIGIN_DISK;
}

std::string offending_lines(const Input& input, std::string_view log) {
  if (input.source.blank()) return {};
  std::set<std::string> headers;
  for (const scan::EmbeddedHeader& header : input.rest.headers)
    headers.emplace(base::file_name_of(header.name));
  try {
    for (const scan::Lookup& lookup : scan::scan_includes(input.recipe(), false).lookups) {
      headers.emplace(base::file_name_of(lookup.path));
    }
  } catch (const key::Bypass&) {
    // With the headers unknown, an error in one would pass for an error in the source.
    if (base::contains(input.source.text(), "include")) return {};
  }
  return input.source.offending_lines(log, headers);
}

opencl::BuildRequest request_for(const Input& input, Devices devices, service::Batch* workers) {
  opencl::BuildRequest request{.context = input.context,
                               .devices = {devices.begin(), devices.end()},
                               .recipe = input.recipe(),
                               .policy = {.slow_export = opencl::Policy::SlowExport::kPromptly}};
  for (const auto& linked : input.linked) {
    request.inputs.push_back(linked->program.get());
    request.has_untrusted_input = request.has_untrusted_input || linked->is_untrusted;
  }
  // A worker would have to load or compile a link's inputs first.
  if (input.linked.empty()) request.policy.workers = workers;
  return request;
}

/// For the device at `place` among those of the build.
std::shared_ptr<Arguments> arguments_of(const BuilderPtr& builder,
                                        const opencl::BuildResult& result,
                                        const std::shared_ptr<const HeldProgram>& held,
                                        std::size_t place) {
  cl_device_id device = held->devices[place];
  std::function<Arguments::Kernels()> describe = [held, device] {
    const cl::Dispatch& cl = *held->functions;
    return held->is_executable
               ? cl::describe_kernels(cl, held->program.get(), cl::quirks_of(cl, device))
               : Arguments::Kernels();
  };
  // A copy, since the entry would keep its binary past the bound on memory.
  if (!result.entries.empty())
    describe = [stored = kernels_of(*result.entries[place])] { return stored; };
  std::function<Arguments::Kernels()> recover;
  if (result.has_key &&
      opencl::may_have_lost_arguments(*result.recipe, *builder->identities().of(device)->quirks)) {
    recover = [builder, held, device, recipe = result.recipe] {
      return opencl::recover_arguments(*builder, held->context.get(), device, *recipe);
    };
  }
  return std::make_shared<Arguments>(std::move(describe), std::move(recover));
}

/// One call of the engine.
std::vector<DeviceResult> build_together(const BuilderPtr& builder, const Input& input,
                                         Devices devices, service::Batch* workers = nullptr) {
  const cl::Dispatch& cl = builder->dispatch();
  const base::Stopwatch stopwatch;
  opencl::BuildResult result = builder->build(request_for(input, devices, workers));
  const base::Duration elapsed = stopwatch.elapsed();
  if (result.outcome == store::Outcome::kMiss && result.entries.empty()) note_capture();
  const bool is_executable = scan::makes_executable(*result.recipe);
  const auto held = std::make_shared<const HeldProgram>(
      HeldProgram{.context = hold(cl, input.context),
                  .program = std::move(result.built.program),
                  .devices = {devices.begin(), devices.end()},
                  .functions = &cl,
                  .is_executable = is_executable,
                  .recipe = result.has_key && !is_executable ? result.recipe : nullptr,
                  .is_untrusted = result.is_untrusted});

  std::vector<DeviceResult> outcomes;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    DeviceResult outcome{.context = input.context,
                         .device = devices[i],
                         .status = result.built.status,
                         .origin = origin_of(result),
                         .compile_time = elapsed};
    if (!result.entries.empty()) {
      const opencl::Entry& entry = *result.entries[i];
      outcome.log = opencl::log_for(entry, *result.recipe).text();
      outcome.compile_time = entry.compile_time;
      // The program would give machine code, or first compile every kernel.
      if (!machine_code_of(entry).empty() ||
          builder->identities().of(devices[i])->quirks->slow_export)
        outcome.binary = entry.binary;
    } else if (held->program) {
      outcome.log =
          opencl::build_answer(cl, held->program.get(), devices[i], CL_PROGRAM_BUILD_LOG).text();
    }
    if (outcome.status == CL_SUCCESS) {
      outcome.program = held;
      outcome.arguments = arguments_of(builder, result, held, i);
    } else {
      outcome.problem = problem_text(cl, input.name, devices[i], cl::status_name(outcome.status));
      outcome.offending_lines = offending_lines(input, outcome.log);
    }
    outcomes.push_back(std::move(outcome));
  }
  return outcomes;
}

/// A driver may stop at the first device that fails and then blame them all. So after a failure
/// each model of device is asked on its own.
std::vector<DeviceResult> build_input(const BuilderPtr& builder, const Input& input,
                                      service::Batch* workers) {
  std::vector<DeviceResult> outcomes = build_together(builder, input, input.devices, workers);
  if (outcomes.front().status == CL_SUCCESS) return outcomes;

  std::map<base::Digest, std::vector<cl_device_id>> models;
  for (cl_device_id device : input.devices)
    models[device_model(*builder, device)].push_back(device);
  if (models.size() == 1) return outcomes;
  outcomes.clear();
  for (const auto& [model, devices] : models) {
    for (DeviceResult& outcome : build_together(builder, input, devices)) {
      outcomes.push_back(std::move(outcome));
    }
  }
  return outcomes;
}

}  // namespace

scan::Recipe Input::recipe() const {
  scan::Recipe whole = rest;
  if (!whole.is_il) whole.text = source.text();
  whole.options = options;
  for (const auto& each : linked) whole.inputs.push_back(each->recipe);
  return whole;
}

const std::vector<DeviceResult>& Compilation::run(const BuilderPtr& builder,
                                                  service::Batch* workers) {
  const BuildInThisThread building;
  const std::lock_guard lock(mutex_);
  if (outcomes_.empty()) outcomes_ = build_input(builder, input_, workers);
  return outcomes_;
}

base::Digest device_model(opencl::Builder& builder, cl_device_id device) {
  return base::default_on<base::Error>(
      [&] { return scan::fingerprint_of(*builder.identities().of(device)); });
}

std::string problem_text(const cl::Dispatch& cl, std::string_view name, cl_device_id device,
                         std::string_view why) {
  const std::string what =
      name.empty() ? "the program" : base::concat("\"", base::printable(name), "\"");
  return base::concat("cannot build ", what, " for \"", device_name(cl, device), "\": ", why);
}

}  // namespace clkiln::api

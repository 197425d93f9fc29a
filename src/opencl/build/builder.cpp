#include "opencl/build/builder.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/build/recording.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/build/stored_entry.hpp"
#include "opencl/drivers/nvidia/machine_code.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::opencl {

namespace {

constexpr std::size_t kMostNames = 4;

bool is_in_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// Of "kernel", any attributes, "void NAME(". Empty if `text` does not start so.
std::string_view declared_name(std::string_view text) {
  constexpr std::size_t kLongestHead = 256;
  text = text.substr(0, kLongestHead);
  text = text.substr(0, text.find_first_of(";{"));
  const std::size_t type = text.find("void");
  const std::size_t bracket = text.find('(', type);
  if (bracket == std::string_view::npos) return {};
  const std::size_t start = type + std::string_view("void").size();
  const std::string_view name = base::trim(text.substr(start, bracket - start));
  return std::ranges::all_of(name, is_in_name) ? name : std::string_view();
}

void add_kernel_names(const scan::Recipe& recipe, std::vector<std::string>& names) {
  constexpr std::string_view kKeyword = "kernel";
  constexpr std::size_t kMostBytes = 1 << 20;
  const std::string_view text =
      std::string_view(recipe.text).substr(0, recipe.is_il ? 0 : kMostBytes);
  for (std::size_t at = text.find(kKeyword);
       at != std::string_view::npos && names.size() < kMostNames;
       at = text.find(kKeyword, at + 1)) {
    const std::string_view rest = text.substr(at + kKeyword.size());
    if (rest.empty() || is_in_name(rest.front())) continue;
    const std::string_view name = declared_name(rest);
    if (!name.empty() && std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  for (const scan::RecipePtr& input : recipe.inputs) {
    if (input && input->kind != key::Kind::kLink) add_kernel_names(*input, names);
  }
}

/// What to call a program whose kernels the driver does not name, as after a failed build or a
/// compile: the kernels that its source seems to declare, or else "120 bytes of source".
std::string name_of_program(const scan::Recipe& recipe) {
  std::vector<std::string> names;
  add_kernel_names(recipe, names);
  if (!names.empty()) return base::join(names, ", ");
  if (recipe.text.size() > 0) {
    return base::concat(std::to_string(recipe.text.size()), " bytes of ",
                        recipe.is_il ? "IL" : "source");
  }
  const std::size_t inputs = recipe.inputs.size();
  if (inputs == 0) return "a program with no source";
  return base::concat(std::to_string(inputs), inputs == 1 ? " input" : " inputs");
}

/// The platform's name and the driver's version.
std::string compiler_of(const cl::Dispatch& cl, cl_device_id device) {
  std::array<cl_platform_id, 1> platform{};
  if (cl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, platform.data(), nullptr) !=
      CL_SUCCESS)
    return "";
  return base::concat(cl::ask(cl.clGetPlatformInfo, platform[0], CL_PLATFORM_NAME).text(), " ",
                      cl::ask(cl.clGetDeviceInfo, device, CL_DRIVER_VERSION).text());
}

/// The entry under a key serves only another layout of the same tokens.
struct OtherLayout : base::Error {
  OtherLayout() : Error("the entry is for another layout") {}
};

/// One request on its way through the engine.
class ProgramBuild final : public engine::Build {
 public:
  ProgramBuild(const cl::Dispatch& cl, store::Store& store, const BuildRequest& request,
               Targets targets)
      : cl_(cl), store_(store), request_(request), end_{std::move(targets)} {}

  [[nodiscard]] Steps steps() const override { return request_.policy.steps; }

  std::vector<engine::Target*> targets() override {
    std::vector<engine::Target*> all;
    for (Target& target : end_.targets) all.push_back(&target);
    return all;
  }

  bool accepts(const engine::Target& target, const store::Entry& entry) override {
    if (!serves(entry, target.key)) throw OtherLayout();
    return true;
  }

  [[nodiscard]] engine::OwnCaches own_caches(const engine::Target& wanted) const override {
    return cl::own_cache_places(*own_target(wanted).identity->quirks);
  }

  // A build that has workers of its own keeps the cores busy already.
  std::optional<service::Device> device_of(const engine::Target& wanted) override {
    if (request_.policy.workers != nullptr) return std::nullopt;
    const Target& target = own_target(wanted);
    cl_device_id id = target.devices.front();
    cl_device_type type = 0;
    cl_ulong memory = 0;
    cl_.clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, nullptr);
    if ((type & CL_DEVICE_TYPE_CPU) == 0)
      cl_.clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, nullptr);
    return service::Device{setup_for(store_.settings), scan::fingerprint_of(*target.identity),
                           memory};
  }

  void compile_some() override {
    if (request_.policy.workers != nullptr) {
      compile_in_workers(store_, request_, end_.targets);
      engine::find_locally(store_.cache, *this);
    }
    compile_apart(cl_, store_, request_, end_.targets);
  }

  std::optional<std::string> load() override {
    end_.built = opencl::load(cl_, store_, request_, end_.targets, end_.entries);
    return end_.built.status == CL_SUCCESS ? std::nullopt
                                           : std::optional(cl::status_name(end_.built.status));
  }

  bool compile() override {
    end_.built = {};
    end_.entries.clear();
    compiled_ = compile_all(cl_, store_, request_, end_.targets);
    return compiled_.built.status == CL_SUCCESS;
  }

  void capture() override {
    opencl::capture(cl_, store_, request_, compiled_, end_.targets);
    end_.built = std::move(compiled_.built);
  }

  PathEnd take_end() { return std::move(end_); }

 private:
  [[nodiscard]] const Target& own_target(const engine::Target& wanted) const {
    return *std::ranges::find_if(end_.targets,
                                 [&](const Target& each) { return &each == &wanted; });
  }

  const cl::Dispatch& cl_;
  store::Store& store_;
  const BuildRequest& request_;
  PathEnd end_;
  Compiled compiled_;
};

}  // namespace

PathEnd Builder::run(BuildRequest& request, Targets targets) {
  const auto take_path = [&](Targets all) {
    ProgramBuild build(cl_, store_, request, std::move(all));
    engine_.run(build);
    return build.take_end();
  };
  const auto is_known = [&](const Target& each) { return needs_key_as_written(store_, each.key); };
  std::optional<PathEnd> end;
  if (std::ranges::none_of(targets, is_known))
    end =
        base::default_on<OtherLayout>([&] { return std::optional(take_path(std::move(targets))); });
  if (end) return *std::move(end);
  request.recipe.is_keyed_as_written = true;
  return take_path(make_targets(identities_, request));
}

scan::Recipe with_build_options(scan::Recipe recipe, const settings::Settings& settings) {
  if (settings.build_options.empty()) return recipe;
  const std::string own = recipe.options.value_or("");
  recipe.options = base::concat(own, own.empty() ? "" : " ", settings.build_options);
  return recipe;
}

Builder::Builder(const cl::Dispatch& cl, const settings::LoadedSettings& settings,
                 std::size_t memory_size)
    : cl_(cl), engine_(settings, memory_size), identities_(cl) {}

BuildResult Builder::build(BuildRequest request) {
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

BuildResult Builder::build_once(BuildRequest request) {
  const base::Stopwatch watch;
  std::optional<key::Bypass> bypass;
  std::optional<PathEnd> end;
  bool dumped = false;
  try {
    if (settings().mode != settings::Mode::kOff) {
      for (cl_device_id device : request.devices) {
        scan::add_driver(request.recipe, *identities_.of(device));
      }
      request.policy.steps.looks_ahead = true;
      scan::resolve(request.recipe, settings(), &store_.cache.disk());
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
          .recipe = std::make_shared<const scan::Recipe>(std::move(request.recipe))};
}

BuildResult Builder::record(BuildRequest request, PathEnd end, base::Duration elapsed) {
  BuildResult result{store::Outcome::kHit, store::Tier::kNone, std::move(end.built),
                     std::move(end.entries),
                     std::make_shared<const scan::Recipe>(std::move(request.recipe))};
  const scan::Recipe& recipe = *result.recipe;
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
    store::Event event{.kind = recipe.kind,
                       .kernels = target.kernels,
                       .elapsed = elapsed,
                       .compiler = compiler_of(cl_, target.devices.front())};
    if (event.kernels.empty()) event.program = name_of_program(recipe);
    if (target.compiled) {
      result.outcome = store::Outcome::kMiss;
    } else {
      result.tier = std::max(result.tier, found.tier);
      if (found.tier != store::Tier::kMemory && target.loaded)
        nvidia::queue_machine_code(store_, *target.identity, *target.loaded, recipe.options,
                                   nvidia::Age::kOld);
    }
    if (result.built.status == CL_SUCCESS && result.has_key && &target == &end.targets.front())
      keep_recording(store_, recipe, event.kernels,
                     target.compiled ? target.compile_time : found.entry->compile_time);
    engine_.record(target, std::move(event));
  }
  if (result.outcome == store::Outcome::kMiss) result.tier = store::Tier::kNone;
  return result;
}

void Builder::record_bypass(const scan::Recipe& recipe, cl_device_id device, const cl::Built& built,
                            const key::Bypass& bypass, base::Duration elapsed) const {
  if (settings().mode == settings::Mode::kOff) return;
  store::Event event{.outcome = store::Outcome::kBypass,
                     .kind = recipe.kind,
                     .device_name = cl::ask(cl_.clGetDeviceInfo, device, CL_DEVICE_NAME).text(),
                     .elapsed = elapsed,
                     .compile_time = elapsed,
                     .reason = std::string(text_of(bypass.reason()).id),
                     .detail = bypass.what(),
                     .program = name_of_program(recipe),
                     .compiler = compiler_of(cl_, device)};
  // Otherwise the name from its source will do.
  store::log_failure(settings(), "naming the kernels: ", [&] {
    if (built.status == CL_SUCCESS && built.program && scan::makes_executable(recipe) &&
        cl_.clCreateKernelsInProgram != nullptr) {
      Entry facts;
      facts.kernels = cl::describe_kernels(cl_, built.program.get(), cl::quirks_of(cl_, device));
      event.kernels = base::join(kernel_names(facts), ";");
    }
  });
  store_.log.record(std::move(event));
}

}  // namespace clkiln::opencl

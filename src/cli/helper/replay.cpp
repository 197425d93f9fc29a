#include "cli/helper/replay.hpp"

#include <memory>

#include "base/lock.hpp"
#include "base/log.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "cli/helper/capture.hpp"
#include "cli/helper/machine_code.hpp"
#include "engine/capture.hpp"
#include "engine/compile.hpp"
#include "engine/machine_code.hpp"
#include "engine/stage.hpp"

namespace clkiln::cli {

/// One order on one device.
class Replayer::Replay {
 public:
  Replay(Replayer& owner, const engine::Order& order, engine::Report& report)
      : tiers_(owner.tiers_),
        remotes_(owner.remotes_),
        scratch_(owner.scratch_),
        order_(order),
        device_(owner.device_with(order.device)),
        report_(report) {}

  void run() { obtain(order_.recipe); }

 private:
  struct Compiled {
    std::unique_ptr<const engine::Stage> stage;
    cl::Program program;
  };

  /// The entry of the order's recipe or of an input. Null if only the driver's cache was filled.
  store::EntryPtr obtain(const key::Recipe& recipe) {
    key::Key key = key::key_of(recipe, device_.identity);
    if (store::EntryPtr entry = find(recipe, key.digest)) return entry;
    if (tiers_.gave_up(key.digest))
      throw engine::Unwarmable("the driver refuses its own binary of it");
    const base::FileLock lease(tiers_.folder().lock_path(base::to_hex(key.digest)),
                               tiers_.settings().lease_timeout);
    if (store::EntryPtr entry = find(recipe, key.digest)) return entry;
    const engine::Fetched fetched =
        remotes_.fetch(key.digest, !is_dear(recipe), tiers_.settings().lease_timeout);
    if (fetched.found.entry) {
      tiers_.keep(fetched.found.entry);
      return fetched.found.entry;
    }

    const Compiled compiled = compile(recipe);
    report_.verdict = engine::Verdict::kCompiled;
    if (is_dear(recipe) && order_.origin == engine::Origin::kApplication) return nullptr;
    auto entry = std::make_shared<const store::Entry>(capture(compiled, recipe, std::move(key)));
    if (!tiers_.keep(entry)) {
      throw std::runtime_error("the entry was not stored; clkiln explain says why");
    }
    engine::request_machine_code(tiers_, device_.identity, *entry, recipe.options,
                                 engine::Age::kNew);
    return entry;
  }

  store::EntryPtr find(const key::Recipe& recipe, const base::Digest& key) {
    // An input has an order of its own, which replaces its entry.
    if (tiers_.settings().mode == base::Mode::kRecache && &recipe != &order_.recipe) {
      return tiers_.disk().read_entry(key, store::Disk::Use::kYes);
    }
    return tiers_.find(key).entry;
  }

  cl::Program input_of_link(const key::Recipe& recipe) {
    const store::EntryPtr entry = obtain(recipe);
    if (!entry || quirks().objects_forget_arguments) return compile(recipe).program;
    cl::Built input = engine::load(cl_, device_.context.get(), {&device_.id, 1}, {&entry, 1},
                                   recipe, engine::Code::kBinary);
    return input.status == CL_SUCCESS ? std::move(input.program) : compile(recipe).program;
  }

  Compiled compile(const key::Recipe& recipe) {
    if (recipe.is_il &&
        cl::ask(cl_.clGetDeviceInfo, device_.id, CL_DEVICE_IL_VERSION).text().empty()) {
      throw engine::Unwarmable("the device takes no IL");
    }
    std::vector<cl::Program> owners;
    std::vector<cl_program> inputs;
    inputs.reserve(recipe.inputs.size());
    for (const key::RecipePtr& input : recipe.inputs) {
      inputs.push_back(owners.emplace_back(input_of_link(*input)).get());
    }

    key::Recipe for_driver = recipe;
    for_driver.sees_system_headers = !quirks().ignores_system_headers;
    auto stage = std::make_unique<const engine::Stage>(for_driver, order_, scratch_);
    if (cl::code_variables(quirks()) != device_.identity.variables) {
      throw engine::Unwarmable("the driver is configured otherwise in its working folder");
    }
    const base::Stopwatch compiling;
    cl::Built built =
        engine::compile(cl_, device_.context.get(), {&device_.id, 1}, stage->recipe(), inputs);
    report_.compile_time = compiling.elapsed();
    if (built.status != CL_SUCCESS) {
      if (built.program) report_.log = stage->restore_log(log_of(built.program.get()));
      throw std::runtime_error("the driver answers " + cl::status_name(built.status));
    }
    stage->confirm();
    return {std::move(stage), std::move(built.program)};
  }

  store::Entry capture(const Compiled& compiled, const key::Recipe& recipe, key::Key key) {
    store::Entry entry = engine::describe(cl_, compiled.program.get(), device_.id, device_.identity,
                                          recipe, std::move(key), report_.compile_time);
    entry.log.bytes = compiled.stage->restore_log(entry.log.bytes);
    entry.options.bytes = compiled.stage->restore_paths(entry.options.bytes);
    if (quirks().needs_kernels && entry.kernels.empty() && key::makes_executable(recipe)) {
      throw engine::Unwarmable("this driver cannot load a program that has no kernels");
    }
    entry.binary = base::Packed(cl::binary_of(cl_, compiled.program.get(), device_.id));
    if (is_dear(recipe)) check_captured_code(tiers_, quirks(), recipe, entry);
    add_machine_code(recipe, entry);
    return entry;
  }

  /// Here, where there is a context already and the driver's cache is private.
  void add_machine_code(const key::Recipe& recipe, store::Entry& entry) {
    if (!quirks().takes_machine_code || !tiers_.settings().machine_code || entry.kernels.empty() ||
        order_.origin == engine::Origin::kApplication) {
      return;
    }
    try {
      entry.machine_code =
          base::Packed(make_machine_code(cl_, device_.context.get(), device_.id, quirks(), entry,
                                         recipe.options, base::join_path(scratch_, quirks().name)));
    } catch (const std::runtime_error& error) {
      // The helper tries again, on an empty driver cache.
      base::log_line(tiers_.settings().log, base::concat("machine code: ", error.what()));
    }
  }

  [[nodiscard]] const cl::Quirks& quirks() const { return *device_.identity.quirks; }

  [[nodiscard]] bool is_dear(const key::Recipe& recipe) const {
    return quirks().dear_capture && key::makes_executable(recipe);
  }

  [[nodiscard]] std::string log_of(cl_program program) const {
    return cl::ask(cl_.clGetProgramBuildInfo, program, device_.id, CL_PROGRAM_BUILD_LOG).text();
  }

  const cl::Dispatch& cl_ = cl::open_loader();
  engine::Tiers& tiers_;
  engine::RemoteClient& remotes_;
  const std::string& scratch_;
  const engine::Order& order_;
  const Device& device_;
  engine::Report& report_;
};

Replayer::Replayer(const base::Settings& settings, std::string scratch)
    : tiers_(settings, 0), scratch_(std::move(scratch)) {}

engine::Report Replayer::carry_out(const engine::Order& order) {
  engine::Report report{.verdict = engine::Verdict::kCached};
  try {
    Replay(*this, order, report).run();
  } catch (const engine::Unwarmable& cause) {
    report.verdict = engine::Verdict::kSkipped;
    report.reason = cause.what();
  } catch (const std::exception& error) {
    report.verdict = engine::Verdict::kFailed;
    report.reason = error.what();
  }
  return report;
}

const Replayer::Device& Replayer::device_with(const base::Digest& fingerprint) {
  if (const auto known = devices_.find(fingerprint); known != devices_.end()) return known->second;
  const cl::Dispatch& cl = cl::open_loader();
  cl_device_id id = device_with_fingerprint(cl, fingerprint);
  if (id == nullptr) throw std::runtime_error("a new process does not find the device");
  Device device{id, cl::identify(cl, id), cl::create_context(cl, id)};
  return devices_.emplace(fingerprint, std::move(device)).first->second;
}

}  // namespace clkiln::cli

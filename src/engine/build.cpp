#include "engine/build.hpp"

#include <algorithm>
#include <utility>

#include "base/process.hpp"
#include "base/text.hpp"
#include "engine/capture.hpp"
#include "engine/compile.hpp"
#include "engine/dump.hpp"
#include "engine/machine_code.hpp"
#include "engine/recording.hpp"
#include "engine/workers.hpp"

namespace clkiln::engine {

Build::Build(Engine& engine, const Job& job, key::Recipe recipe)
    : engine_(engine),
      cl_(engine.dispatch()),
      tiers_(engine.tiers()),
      job_(job),
      recipe_(std::make_shared<key::Recipe>(std::move(recipe))) {}

Result Build::run() {
  if (tiers_.settings().mode == base::Mode::kOff) {
    dump_sources();
    return {.built = run_compiler(), .recipe = recipe_};
  }
  try {
    make_keys();
    look_up();
    if (!all_found()) {
      hand_to_workers();
      take_leases();
      look_up();  // Whoever held them may have stored the entries.
      fetch_missing();
    }
    dump_sources();
    if (auto result = all_found() ? load_entries() : compile_missing()) return *std::move(result);
  } catch (const key::Bypass& cause) {
    return bypass(cause);
  } catch (const std::exception& error) {
    tiers_.record_error(error.what());
    return bypass({key::reasons::kUnsupportedCall, error.what()});
  }
  return compile_all();
}

void Build::make_keys() {
  std::vector<std::shared_ptr<const cl::Identity>> identities;
  identities.reserve(job_.devices.size());
  for (cl_device_id device : job_.devices) identities.push_back(engine_.identities().of(device));
  recipe_->sees_system_headers = std::ranges::any_of(
      identities, [](const auto& identity) { return !identity->quirks->ignores_system_headers; });
  key::resolve(*recipe_, tiers_.settings());
  for (std::size_t i = 0; i < identities.size(); ++i) {
    const cl::Identity& identity = *identities[i];
    // There is no telling whether the driver read a variable before it changed, or after.
    if (cl::code_variables(*identity.quirks) != identity.variables) {
      throw key::Bypass(key::reasons::kDriverEnvironment, "a variable changed while running");
    }
    const auto twin = std::ranges::find_if(
        targets_, [&](const Target& target) { return target.identity->facts == identity.facts; });
    if (twin != targets_.end()) {
      device_keys_.push_back(twin->key.digest);
      continue;
    }
    key::Key key = key::key_of(*recipe_, identity);
    device_keys_.push_back(key.digest);
    targets_.push_back({job_.devices[i], identities[i], std::move(key)});
  }
  // Leases are always taken in this order, so no two builds can wait for each other.
  std::ranges::sort(targets_, {}, [](const Target& target) { return target.key.digest; });
  resolved_ = true;
}

void Build::look_up() {
  for (Target& target : targets_) {
    if (target.found.entry) continue;
    Found found = tiers_.find(target.key.digest);
    if (found.entry || target.found.reason.empty()) target.found = std::move(found);
    if (!target.found.entry && tiers_.gave_up(target.key.digest)) {
      throw key::Bypass(key::reasons::kRefusedBinary, target.identity->device_name);
    }
  }
}

// Where capture is dear a worker stores no entry: it fills the driver's own cache, which then
// serves this process, and the usual capture follows, with the launch code.
void Build::hand_to_workers() {
  if (job_.workers == nullptr) return;
  for (Target& target : targets_) {
    if (target.found.entry ||
        tiers_.queue().contains({store::Chore::kCapture, target.key.digest}) ||
        (is_dear(target) && cl::own_cache_is_off(*target.identity->quirks))) {
      continue;
    }
    // A worker asks the remotes too, but must first start a driver.
    if (Found found = engine_.remotes().fetch(target.key.digest, false, {}).found; found.entry) {
      tiers_.keep(found.entry);
      target.found = std::move(found);
      continue;
    }
    const Report report = job_.workers->carry_out(
        {.recipe = *recipe_, .device = key::fingerprint_of(*target.identity)});
    if (report.verdict == Verdict::kCrashed || report.verdict == Verdict::kTimedOut) {
      tiers_.record_error("a worker: " + report.reason, target.key.digest);
    }
    target.compiled = report.verdict == Verdict::kCompiled;
    compile_time_ = workers_time_ += report.compile_time;
  }
}

void Build::take_leases() {
  if (!tiers_.stores() || base::descriptors_are_scarce()) return;
  const base::Stopwatch waited;
  for (const Target& target : targets_) {
    // Also while a capture is pending: the driver cache that served its owner may be gone.
    if (target.found.entry) continue;
    leases_.emplace_back(std::in_place_type<base::FileLock>,
                         tiers_.folder().lock_path(base::to_hex(target.key.digest)),
                         tiers_.settings().lease_timeout - waited.elapsed());
  }
}

// Under the local lease, so that one process asks for all of this host's. Where the capture is
// dear, another host's compile yields no entry soon enough to be worth waiting for.
void Build::fetch_missing() {
  std::vector<store::EntryPtr> fetched_entries;
  for (Target& target : targets_) {
    if (target.found.entry) continue;
    Fetched fetched = engine_.remotes().fetch(target.key.digest, !is_dear(target),
                                              tiers_.settings().lease_timeout - watch_.elapsed());
    if (fetched.found.entry) fetched_entries.push_back(fetched.found.entry);
    if (fetched.found.entry || target.found.reason.empty()) target.found = std::move(fetched.found);
    leases_.emplace_back(std::move(fetched.lease));
  }
  if (!all_found()) {
    for (const store::EntryPtr& entry : fetched_entries) tiers_.keep(entry);
  } else if (!fetched_entries.empty()) {
    // The disk takes them while the driver loads them.
    const auto leases = std::make_shared<Leases>(std::exchange(leases_, {}));
    keeping_.emplace([this, fetched_entries, leases] {
      for (const store::EntryPtr& entry : fetched_entries) tiers_.keep(entry);
      leases->clear();
    });
  }
}

std::optional<Result> Build::load_entries() {
  leases_.clear();
  std::vector<store::EntryPtr> entries;
  entries.reserve(device_keys_.size());
  for (const base::Digest& key : device_keys_) {
    entries.push_back(std::ranges::find(targets_, key, [](const Target& t) {
                        return t.key.digest;
                      })->found.entry);
  }
  if (tiers_.settings().machine_code && std::ranges::none_of(entries, [](const auto& entry) {
        return entry->machine_code.empty();
      })) {
    cl::Built built = load(cl_, job_.context, job_.devices, entries, *recipe_, Code::kMachineCode);
    if (built.status == CL_SUCCESS) return finish(std::move(built), std::move(entries));
    tiers_.record_error("the driver refused the machine code with " + cl::status_name(built.status),
                        device_keys_.front());
  }
  cl::Built built = load(cl_, job_.context, job_.devices, entries, *recipe_, Code::kBinary);
  if (built.status == CL_SUCCESS) return finish(std::move(built), std::move(entries));
  refusal_ = built.status;
  return std::nullopt;
}

// One program must serve all the devices. Where some of them need no compile, the rest are compiled
// on the side, and that program is made from binaries.
std::optional<Result> Build::compile_missing() {
  std::vector<cl_device_id> missing;
  for (const Target& target : targets_) {
    if (target.found.entry) continue;
    if (is_dear(target)) return std::nullopt;
    missing.push_back(target.device);
  }
  if (missing.size() == job_.devices.size()) return std::nullopt;

  const base::Stopwatch compiling;
  const cl::Built built = compile(cl_, job_.context, missing, *recipe_, job_.inputs);
  compile_time_ = workers_time_ + compiling.elapsed();
  if (built.status != CL_SUCCESS) return std::nullopt;
  capture_all(built.program.get(), missing);
  return all_found() ? load_entries() : std::nullopt;
}

Result Build::compile_all() {
  keeping_.reset();
  cl::Built built = run_compiler();
  if (built.status == CL_SUCCESS) {
    drop_refused_entries();
    capture_all(built.program.get(), job_.devices);
  }
  leases_.clear();
  for (Target& target : targets_) {
    if (built.status != CL_SUCCESS) {
      target.found.reason = store::misses::kFailed;
      target.found.detail = cl::status_name(built.status);
    } else if (!target.compiled) {
      target.found.reason = store::misses::kOtherDevice;
    }
    target.compiled = true;
  }
  return finish(std::move(built), {});
}

Result Build::bypass(const key::Bypass& cause) {
  leases_.clear();
  targets_.clear();
  dump_sources();
  cl::Built built = run_compiler();
  tiers_.record(
      {.outcome = store::Outcome::kBypass,
       .kind = recipe_->kind,
       .device_name = cl::ask(cl_.clGetDeviceInfo, job_.devices[0], CL_DEVICE_NAME).text(),
       .elapsed = watch_.elapsed(),
       .compile_time = compile_time_,
       .reason = std::string(cause.reason().id),
       .detail = cause.what()});
  return {.built = std::move(built), .recipe = recipe_};
}

cl::Built Build::run_compiler() {
  const base::Stopwatch compiling;
  cl::Built built = job_.compile ? job_.compile(*recipe_)
                                 : compile(cl_, job_.context, job_.devices, *recipe_, job_.inputs);
  compile_time_ = workers_time_ + compiling.elapsed();
  return built;
}

// Only once the source has compiled: until then, the fault may have been the caller's.
void Build::drop_refused_entries() {
  if (refusal_ == CL_SUCCESS) return;
  for (Target& target : targets_) {
    const base::Digest& key = target.key.digest;
    tiers_.record_error("the driver refused the entry with " + cl::status_name(refusal_), key);
    tiers_.refuse(key, target.found.entry ? target.found.entry->created : base::now());
    target.found = {.reason = std::string(store::misses::kRefused),
                    .detail = cl::status_name(refusal_)};
  }
}

void Build::dump_sources() const {
  const std::string& destination = tiers_.settings().dump;
  if (destination.empty()) return;
  try {
    for (const Target& target : targets_) {
      dump(destination, *recipe_, target.identity->device_name, target.key.digest);
    }
    if (!targets_.empty()) return;
    for (cl_device_id device : job_.devices) {  // With no key, a digest of what is shown stands in.
      const std::string name = cl::text(cl_.clGetDeviceInfo, device, CL_DEVICE_NAME);
      base::Writer shown;
      shown.text(name).optional_text(recipe_->options).text(recipe_->text);
      dump(destination, *recipe_, name, base::digest_of(shown.bytes()));
    }
  } catch (const std::exception& error) {
    tiers_.record_error(base::concat("dump: ", error.what()));
  }
}

Result Build::finish(cl::Built built, std::vector<store::EntryPtr> entries) {
  keeping_.reset();
  Result result{store::Outcome::kHit,
                store::Tier::kNone,
                std::move(built),
                std::move(entries),
                recipe_,
                resolved_};
  for (Target& target : targets_) {
    const Found& found = target.found;
    store::Event event{.kind = recipe_->kind,
                       .device_name = target.identity->device_name,
                       .kernels = found.entry ? kernel_names(*found.entry) : target.kernels,
                       .key = {target.key.digest},
                       .elapsed = watch_.elapsed()};
    if (target.compiled) {
      result.outcome = event.outcome = store::Outcome::kMiss;
      event.key.fields = std::move(target.key.fields);
      event.compile_time = compile_time_;
      event.reason = found.reason;
      event.detail = found.detail;
    } else {
      event.outcome = store::Outcome::kHit;
      event.tier = found.tier;
      event.compile_time = found.entry->compile_time;
      result.tier = std::max(result.tier, found.tier);
      if (found.tier != store::Tier::kMemory) {
        request_machine_code(tiers_, *target.identity, *found.entry, recipe_->options, Age::kOld);
      }
    }
    if (result.built.status == CL_SUCCESS && resolved_ && &target == &targets_.front()) {
      keep_recording(tiers_, *recipe_, event.kernels, event.compile_time);
    }
    tiers_.record(std::move(event));
  }
  if (result.outcome == store::Outcome::kMiss) result.tier = store::Tier::kNone;
  return result;
}

bool Build::all_found() const {
  return std::ranges::all_of(targets_, [](const Target& t) { return t.found.entry != nullptr; });
}

bool Build::is_dear(const Target& target) const {
  return target.identity->quirks->dear_capture && key::makes_executable(*recipe_);
}

}  // namespace clkiln::engine

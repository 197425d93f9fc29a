#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/drivers/nvidia/machine_code.hpp"
#include "opencl/worker/requests.hpp"
#include "opencl/worker/sandbox.hpp"
#include "os/file.hpp"

namespace clkiln::worker {
namespace {

scan::Recipe with_present_headers(const scan::Recipe& recorded, const cl::Identity& device,
                                  const settings::Settings& settings) {
  const bool are_in_place = std::ranges::all_of(recorded.includes.lookups, [](const auto& lookup) {
    return !lookup.digest || os::file_info(lookup.path);
  });
  if (!are_in_place) return recorded;
  scan::Recipe recipe = recorded;
  scan::set_driver(recipe, device);
  scan::resolve(recipe, settings);
  recipe.float_modes = recorded.float_modes;
  return recipe;
}

/// The recipe as an application in this working folder would resolve it now. If a header has gone,
/// as it was recorded. Throws key::Bypass, and Unreproducible if another process has its lease.
scan::Recipe recipe_to_guess(const store::Store& store, const scan::Recipe& recorded,
                             const cl::Identity& device) {
  scan::Recipe recipe = with_present_headers(recorded, device, store.settings);
  // To wait for that compile would leave this worker's core idle.
  const os::FileLock lease(
      store.folder.lock_path(base::to_hex(scan::key_of(recipe, device).digest)));
  if (!lease.may_proceed()) throw Unreproducible("another process is compiling it");
  return recipe;
}

/// Under the key's lease. Throws Unreproducible if the application was first.
void begin_guess(const store::Store& store, const base::Digest& key) {
  if (store.queue.contains({store::TaskKind::kCapture, key}))
    throw Unreproducible("it has been compiled, and waits for its capture");
  store.log.remark(store::Remark::Kind::kCompiledAhead, {}, key);
}

/// The policy for one compile request: it compiles in a sandbox, and takes all trace of that out of
/// the entry.
class SandboxedBuild {
 public:
  SandboxedBuild(Drivers& drivers, Drivers::Device device, const opencl::CompileRequest& request,
                 service::Reply& reply)
      : drivers_(drivers), device_(std::move(device)), request_(request), reply_(reply) {}

  /// The entry of the request's recipe or of an input. Null if only the driver's cache was filled.
  store::EntryPtr obtain(const scan::Recipe& recipe) {
    const bool for_application = request_.origin == opencl::Origin::kApplication;
    using SlowExport = opencl::Policy::SlowExport;
    opencl::BuildRequest build{
        .context = device_.context,
        .devices = {device_.id},
        .recipe = recipe,
        .policy = {.slow_export = for_application ? SlowExport::kIfCheap : SlowExport::kWait,
                   .steps = {.leases_and_fetches = !for_application, .loads = false},
                   .watches_headers = false},
        .salt = request_.salt};
    Inputs inputs = obtain_inputs(recipe);
    build.has_untrusted_input = std::ranges::any_of(
        inputs, [](const store::EntryPtr& input) { return is_untrusted(*input); });
    std::optional<Sandbox> sandbox;
    build.policy.compile = [&](const scan::Recipe& keyed, const std::string& salt) {
      if (request_.origin == opencl::Origin::kGuess)
        begin_guess(drivers_.store(), scan::key_of(keyed, *device_.identity).digest);
      return cl::Built{CL_SUCCESS, compile(recipe, inputs, sandbox, salt)};
    };
    build.policy.export_slowly = [&](cl_program program, const opencl::Entry& entry) {
      return export_slowly(drivers_, device_, {program, entry, recipe.options, [&] {
                                                 return compile(recipe, inputs, sandbox, {});
                                               }});
    };
    build.policy.complete_entry = [&](opencl::Entry& entry) { complete(entry, recipe, *sandbox); };
    const opencl::Target target = drivers_.run(build);
    if (target.compiled) reply_.status = service::Reply::Status::kCompiled;
    return target.found.entry;
  }

 private:
  using Inputs = std::vector<store::EntryPtr>;

  Inputs obtain_inputs(const scan::Recipe& recipe) {
    Inputs inputs;
    for (const scan::RecipePtr& input : recipe.inputs) {
      store::EntryPtr entry;
      // In this mode an input has a request of its own, which replaces its entry.
      if (drivers_.store().settings.mode == settings::Mode::kRecache) {
        entry = drivers_.store().cache.disk().read_entry(
            scan::key_of(*input, *device_.identity).digest, store::Disk::Use::kYes);
      }
      if (!entry) entry = obtain(*input);
      if (!entry) throw Unreproducible("an input of the link cannot be stored");
      inputs.push_back(std::move(entry));
    }
    return inputs;
  }

  cl::Program input_program(const scan::Recipe& recipe, const store::Entry& entry) {
    if (!quirks().objects_forget_arguments) {
      const std::string binary = entry.binary.unpack();
      cl::Built input =
          opencl::load_binaries(cl(), device_.context, {&device_.id, 1}, {&binary, 1}, recipe);
      if (input.status == CL_SUCCESS) return std::move(input.program);
    }
    std::optional<Sandbox> sandbox;
    return compile(recipe, obtain_inputs(recipe), sandbox, {});
  }

  /// Leaves the sandbox in place, since the export may still read from it. With no salt, takes a
  /// new one.
  cl::Program compile(scan::Recipe recipe, const Inputs& entries, std::optional<Sandbox>& sandbox,
                      std::string salt) {
    if (recipe.is_il &&
        cl::ask(cl().clGetDeviceInfo, device_.id, CL_DEVICE_IL_VERSION).text().empty()) {
      throw Unreproducible("the device takes no IL");
    }
    std::vector<cl::Program> owners;
    std::vector<cl_program> inputs;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      inputs.push_back(owners.emplace_back(input_program(*recipe.inputs[i], *entries[i])).get());
    }
    scan::add_driver(recipe, *device_.identity);
    sandbox.emplace(recipe, request_.origin, request_.symlinks, drivers_.scratch());
    if (cl::code_variables(quirks()) != device_.identity->variables) {
      throw Unreproducible("the driver is configured otherwise in its working folder");
    }
    if (salt.empty()) salt = opencl::new_salt(recipe, *device_.identity);
    const os::FloatModeScope float_mode(recipe.float_modes.at_build);
    const base::Stopwatch watch;
    cl::Built built =
        opencl::compile(cl(), device_.context, {&device_.id, 1}, sandbox->recipe(), inputs, salt);
    reply_.compile_time = watch.elapsed();
    if (built.status != CL_SUCCESS) {
      if (built.program) {
        reply_.log = sandbox->restore_log(
            opencl::build_answer(cl(), built.program.get(), device_.id, CL_PROGRAM_BUILD_LOG)
                .text());
      }
      throw base::Error("the driver answers " + cl::status_name(built.status));
    }
    sandbox->confirm();
    return std::move(built.program);
  }

  void complete(opencl::Entry& entry, const scan::Recipe& recipe, const Sandbox& sandbox) {
    entry.compile_time = reply_.compile_time;
    entry.log.bytes = sandbox.restore_log(entry.log.bytes);
    entry.options.bytes = sandbox.restore_paths(entry.options.bytes);

    // Here, where there is a context already and the driver's cache is private.
    const settings::Settings& settings = drivers_.store().settings;
    if (!nvidia::wants_machine_code(settings, *device_.identity, entry) ||
        !drivers_.has_private_caches())
      return;
    // After a failure a task is queued for it.
    store::log_failure(settings, "machine code: ", [&] {
      entry.machine_code =
          base::Packed(make_machine_code(drivers_, device_, entry, recipe.options));
    });
  }

  [[nodiscard]] const cl::Dispatch& cl() const { return drivers_.builder().dispatch(); }
  [[nodiscard]] const cl::Quirks& quirks() const { return *device_.identity->quirks; }

  Drivers& drivers_;
  Drivers::Device device_;
  const opencl::CompileRequest& request_;
  service::Reply& reply_;
};

}  // namespace

service::Reply compile(Drivers& drivers, const opencl::CompileRequest& request) {
  // Only an application finds anything in the driver's own cache again.
  drivers.set_up(
      {request.origin != opencl::Origin::kApplication, request.recipe.float_modes.at_start});
  const std::optional<Drivers::Device> device = drivers.find(request.device);
  if (!device) throw base::Error("a new process does not find the device");
  service::Reply reply{service::Reply::Status::kCached};
  try {
    scan::Recipe recipe = request.recipe;
    if (is_recorded(request.origin))
      recipe = as_scanned_today(recipe, request.symlinks, *device->identity, drivers.scratch(),
                                drivers.store().settings);
    if (request.origin == opencl::Origin::kGuess)
      recipe = recipe_to_guess(drivers.store(), recipe, *device->identity);
    const store::EntryPtr entry = SandboxedBuild(drivers, *device, request, reply).obtain(recipe);
    if (entry && compile_launches(drivers, *device, *entry, recipe, request.launches))
      reply.status = service::Reply::Status::kCompiled;
  } catch (const base::Error& error) {
    if (reply.log.empty()) throw;
    return {service::Reply::Status::kFailed, error.what(), reply.log};
  }
  return reply;
}

}  // namespace clkiln::worker

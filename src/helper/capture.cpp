#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "engine/driver.hpp"
#include "helper/requests.hpp"
#include "helper/sandbox.hpp"
#include "store/payloads.hpp"
#include "store/seen_files.hpp"

namespace clkiln::helper {
namespace {

/// From the application's own headers while they last, since the driver's cache knows the program
/// by their paths, and otherwise from the task's copy of them.
cl::Built rebuild(Drivers& drivers, const Drivers::Device& device,
                  const store::PendingCapture& pending, std::string salt) {
  const cl::Dispatch& cl = drivers.engine().dispatch();
  std::vector<cl::Program> owners;
  std::vector<cl_program> inputs;
  for (const std::string& binary : pending.input_binaries) {
    cl::Built input = cl::create_from_binaries(cl, device.context, {&device.id, 1}, {&binary, 1});
    cl::check("loading an input of the link", input.status);
    inputs.push_back(owners.emplace_back(std::move(input.program)).get());
  }
  const os::FloatModeScope float_mode(pending.recipe.float_modes.at_build);
  const auto compile = [&](const key::Recipe& recipe) {
    return engine::compile(cl, device.context, {&device.id, 1}, recipe, inputs, salt);
  };
  if (key::IncludeWatch headers(pending.recipe); key::includes_unchanged(pending.recipe)) {
    cl::Built built = compile(pending.recipe);
    if (headers.all_is_as_keyed()) return built;
    salt = engine::new_salt(pending.recipe, *device.identity);
  }
  try {
    Sandbox sandbox(pending.recipe, client::Origin::kRecording, pending.symlinks,
                    drivers.scratch());
    cl::Built built = compile(sandbox.recipe());
    sandbox.confirm();
    return built;
  } catch (const Unreproducible& error) {
    throw error.about("a header changed or went before the capture, and ");
  }
}

/// Takes what the application saw the driver compile. With the bitcode in the private cache, a
/// build under the application's salt is a hit there. Gives the salt to build with.
std::string take_seen_files(Drivers& drivers, const Drivers::Device& device,
                            const store::PendingCapture& pending, cl::LaunchCode& code) {
  if (!pending.folder.empty()) {
    const store::SeenFiles seen(drivers.store().cache.disk(), pending.entry.key.digest,
                                pending.folder);
    for (const std::string& name : cl::list_launch_code(pending.folder)) {
      if (std::string content = seen.launch_code(name); !content.empty())
        code[name] = std::move(content);
    }
    if (const std::optional<std::string> bitcode = seen.bitcode()) {
      os::write_file(drivers.private_cache(*device.identity->quirks) /
                         cl::name_of_folder(pending.folder) / cl::kBitcodeFile,
                     *bitcode);
      return pending.salt;
    }
  }
  return engine::new_salt(pending.recipe, *device.identity);
}

bool store_entry(Drivers& drivers, store::PendingCapture& pending) {
  if (os::file_info(pending.recipe.working_folder))
    os::set_working_folder(pending.recipe.working_folder);
  drivers.set_up({true, pending.recipe.float_modes.at_start});
  const std::optional<Drivers::Device> device = drivers.find([&](const cl::Identity& each) {
    return key::key_of(pending.recipe, each).digest == pending.entry.key.digest;
  });
  if (!device) return false;
  key::add_driver(pending.recipe, *device->identity);

  cl::LaunchCode launch_code;
  const std::string salt = take_seen_files(drivers, *device, pending, launch_code);
  const auto build = [&] {
    cl::Built built = rebuild(drivers, *device, pending, salt);
    cl::check("building the program again", built.status);
    return std::move(built.program);
  };

  // A lease would make the application wait for the export, and it has asked the remotes already.
  engine::BuildRequest request{.context = device->context,
                               .devices = {device->id},
                               .recipe = pending.recipe,
                               .policy = {.slow_export = engine::Policy::SlowExport::kWait,
                                          .leases_and_fetches = false,
                                          .loads = false,
                                          .watches_headers = false}};
  request.policy.compile = [&](const key::Recipe&, const std::string&) {
    return cl::Built{CL_SUCCESS, build()};
  };
  request.policy.export_slowly = [&](cl_program program, const store::Entry& entry) {
    return export_slowly(drivers, *device,
                         {program, entry, pending.recipe.options, build, std::move(launch_code)});
  };
  request.policy.complete_entry = [&](store::Entry& entry) {
    // The facts are those of the application's build: a hit in the driver's cache has no log.
    pending.entry.binary = entry.binary;
    entry = pending.entry;
  };
  drivers.run(request);
  return true;
}

}  // namespace

bool capture(Drivers& drivers, const store::Task& task) {
  const store::Store& store = drivers.store();
  store::PendingCapture pending = store::decode_capture(task.payload, task.id.key);
  const bool is_stored = store.settings.mode != settings::Mode::kRecache &&
                         store.cache.disk().contains(store::Item::kEntry, task.id.key);
  return (is_stored || store_entry(drivers, pending)) &&
         add_launch_code(drivers, {pending.folder, task.id.key, pending.recipe.options,
                                   pending.recipe.float_modes});
}

}  // namespace clkiln::helper

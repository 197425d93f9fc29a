#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/build/pending_capture.hpp"
#include "opencl/drivers/pocl/lean_binary.hpp"
#include "opencl/drivers/pocl/seen_files.hpp"
#include "opencl/worker/requests.hpp"
#include "opencl/worker/sandbox.hpp"

namespace clkiln::worker {
namespace {

/// From the application's own headers while they last, since the driver's cache knows the program
/// by their paths, and otherwise from the task's copy of them. Replaces a salt under which a header
/// was touched.
cl::Built rebuild(Drivers& drivers, const Drivers::Device& device,
                  const opencl::PendingCapture& pending, std::string& salt) {
  const cl::Dispatch& cl = drivers.builder().dispatch();
  std::vector<cl::Program> owners;
  std::vector<cl_program> inputs;
  for (const std::string& binary : pending.input_binaries) {
    cl::Built input = cl::create_from_binaries(cl, device.context, {&device.id, 1}, {&binary, 1});
    cl::check("loading an input of the link", input.status);
    inputs.push_back(owners.emplace_back(std::move(input.program)).get());
  }
  const os::FloatModeScope float_mode(pending.recipe.float_modes.at_build);
  const auto compile = [&](const scan::Recipe& recipe) {
    return opencl::compile(cl, device.context, {&device.id, 1}, recipe, inputs, salt);
  };
  if (scan::IncludeWatch headers(pending.recipe); scan::includes_unchanged(pending.recipe)) {
    cl::Built built = compile(pending.recipe);
    if (headers.all_is_as_keyed()) return built;
    salt = opencl::new_salt(pending.recipe, *device.identity);
  }
  try {
    Sandbox sandbox(pending.recipe, opencl::Origin::kRecording, pending.symlinks,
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
                            const opencl::PendingCapture& pending, pocl::LaunchCode& code) {
  if (!pending.folder.empty()) {
    const pocl::SeenFiles seen(drivers.store().cache.disk(), pending.entry.key.digest,
                               pending.folder);
    for (const std::string& name : pocl::list_launch_code(pending.folder)) {
      if (std::string content = seen.launch_code(name); !content.empty())
        code[name] = std::move(content);
    }
    if (const std::optional<std::string> bitcode = seen.bitcode()) {
      os::write_file(drivers.private_cache(*device.identity->quirks) /
                         pocl::name_of_folder(pending.folder) / pocl::kBitcodeFile,
                     *bitcode);
      return pending.salt;
    }
  }
  return opencl::new_salt(pending.recipe, *device.identity);
}

bool store_entry(Drivers& drivers, opencl::PendingCapture& pending) {
  os::try_working_folder(pending.recipe.working_folder);
  drivers.set_up({true, pending.recipe.float_modes.at_start});
  const std::optional<Drivers::Device> device = drivers.find([&](const cl::Identity& each) {
    return scan::key_of(pending.recipe, each).digest == pending.entry.key.digest;
  });
  if (!device) return false;
  scan::add_driver(pending.recipe, *device->identity);

  pocl::LaunchCode launch_code;
  std::string salt = take_seen_files(drivers, *device, pending, launch_code);
  const auto build = [&] {
    cl::Built built = rebuild(drivers, *device, pending, salt);
    cl::check("building the program again", built.status);
    return std::move(built.program);
  };

  // A lease would make the application wait for the export, and it has asked the remotes already.
  opencl::BuildRequest request{.context = device->context,
                               .devices = {device->id},
                               .recipe = pending.recipe,
                               .policy = {.slow_export = opencl::Policy::SlowExport::kWait,
                                          .steps = {.leases_and_fetches = false, .loads = false},
                                          .watches_headers = false}};
  request.policy.compile = [&](const scan::Recipe&, const std::string&) {
    return cl::Built{CL_SUCCESS, build()};
  };
  request.policy.export_slowly = [&](cl_program program, const opencl::Entry& entry) {
    return export_slowly(drivers, *device,
                         {program, entry, pending.recipe.options, build, std::move(launch_code)});
  };
  request.policy.complete_entry = [&](opencl::Entry& entry) {
    // The facts are those of the application's build: a hit in the driver's cache has no log.
    pending.entry.binary = entry.binary;
    entry = pending.entry;
  };
  drivers.run(request);
  return true;
}

bool loads(const cl::Dispatch& cl, const Drivers::Device& device, const Export& wanted,
           const std::string& binary) {
  return opencl::load_binaries(cl, device.context, {&device.id, 1}, {&binary, 1},
                               {.options = wanted.options})
             .status == CL_SUCCESS;
}

}  // namespace

bool capture(Drivers& drivers, const store::Task& task) {
  const store::Store& store = drivers.store();
  opencl::PendingCapture pending = opencl::decode_capture(task.payload, task.id.key);
  const bool is_stored = store.settings.mode != settings::Mode::kRecache &&
                         store.cache.disk().contains(store::Item::kEntry, task.id.key);
  return (is_stored || store_entry(drivers, pending)) &&
         add_launch_code(drivers, {pending.folder, task.id.key, pending.recipe.options,
                                   pending.recipe.float_modes});
}

std::string export_slowly(Drivers& drivers, const Drivers::Device& device, const Export& wanted) {
  const cl::Dispatch& cl = drivers.builder().dispatch();
  const base::Path folder =
      pocl::folder_of(cl, wanted.program, device.id, *device.identity->quirks);
  // Also if the export throws: the next program of this folder must find no placeholder.
  const os::TreeRemoval removal(folder);
  cl::Program again;
  if (!folder.empty()) {
    for (const auto& [name, content] : wanted.launch_code) os::write_file(folder / name, content);
    const std::optional<std::string> lean =
        pocl::lean_binary_of(cl, wanted.program, device.id, folder, wanted.entry.kernels);
    if (lean && loads(cl, device, wanted, *lean)) return *lean;
    again = wanted.build_again();  // A program keeps the first binary that it gave.
  }
  std::string binary = cl::binary_of(cl, again ? again.get() : wanted.program, device.id);
  if (loads(cl, device, wanted, binary)) return binary;
  drivers.store().cache.refuse(wanted.entry.key.digest);
  throw base::Error("the driver refuses the binary that it has just made");
}

}  // namespace clkiln::worker

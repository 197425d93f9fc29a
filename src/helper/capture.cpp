#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "engine/driver.hpp"
#include "helper/requests.hpp"
#include "helper/sandbox.hpp"
#include "store/payloads.hpp"

namespace clkiln::helper {
namespace {

/// Whether the driver's cache folder was deleted, as a temporary one may be. The driver would make
/// it again, and nobody would remove it.
bool own_cache_has_gone(const cl::Quirks& quirks) {
  const std::string folder = os::get_variable(std::string(quirks.cache_variable)).value_or("");
  return !folder.empty() && !os::file_info(folder);
}

/// From the application's own headers while they last, since the driver's cache knows the program
/// by their paths, and otherwise from the task's copy of them.
cl::Built rebuild(Drivers& drivers, const Drivers::Device& device,
                  const store::PendingCapture& pending, bool& from_copy) {
  const cl::Dispatch& cl = drivers.engine().dispatch();
  std::vector<cl::Program> owners;
  std::vector<cl_program> inputs;
  for (const std::string& binary : pending.input_binaries) {
    cl::Built input = cl::create_from_binaries(cl, device.context, {&device.id, 1}, {&binary, 1});
    cl::check("loading an input of the link", input.status);
    inputs.push_back(owners.emplace_back(std::move(input.program)).get());
  }
  if (key::includes_unchanged(pending.recipe)) {
    cl::Built built = engine::compile(cl, device.context, {&device.id, 1}, pending.recipe, inputs);
    if (key::includes_unchanged(pending.recipe)) return built;
  }
  from_copy = true;
  try {
    const Sandbox sandbox(pending.recipe, client::Origin::kRecording, pending.symlinks,
                          drivers.scratch());
    cl::Built built =
        engine::compile(cl, device.context, {&device.id, 1}, sandbox.recipe(), inputs);
    sandbox.confirm();
    return built;
  } catch (const Unreproducible& error) {
    throw error.about("a header changed or went before the capture, and ");
  }
}

/// The application's folder, as the driver would name it in a private cache.
base::Path private_folder(const Drivers& drivers, const cl::Quirks& quirks,
                          const base::Path& folder) {
  return drivers.private_cache(quirks) / cl::name_of_folder(folder);
}

cl::LaunchCode launch_code_in(const base::Path& folder, const base::Path& scratch) {
  cl::LaunchCode code;
  for (const std::string& name : cl::list_launch_code(folder)) {
    std::string content = read_launch_code(folder / name, scratch);
    if (!content.empty()) code[name] = std::move(content);
  }
  return code;
}

}  // namespace

bool capture(Drivers& drivers, const store::Task& task) {
  const bool recache = drivers.store().settings.mode == settings::Mode::kRecache;
  const store::Disk& disk = drivers.store().cache.disk();
  store::PendingCapture pending = store::decode_capture(task.payload, task.id.key);
  if (!recache && disk.contains(store::Item::kEntry, task.id.key)) {
    add_launch_code(drivers, {pending.folder, task.id.key});
    return true;
  }
  if (os::file_info(pending.recipe.working_folder))
    os::set_working_folder(pending.recipe.working_folder);

  const cl::Quirks& quirks = cl::quirks_of(pending.platform_name);
  drivers.choose_caches(recache || !pending.folder.empty() || cl::own_cache_is_off(quirks) ||
                        own_cache_has_gone(quirks));
  const std::optional<Drivers::Device> device = drivers.find([&](const cl::Identity& each) {
    return std::ranges::count(key::keys_ever_of(pending.recipe, each), task.id.key) > 0;
  });
  if (!device) return false;
  key::add_driver(pending.recipe, *device->identity);

  // With the bitcode in place the build is a hit in the driver's cache, if that is its folder.
  const base::Path copy = private_folder(drivers, quirks, pending.folder);
  if (!pending.folder.empty()) {
    if (const auto bitcode = os::read_file(pending.folder / cl::kBitcodeFile, store::kMaxEntrySize))
      os::write_file(copy / cl::kBitcodeFile, *bitcode);
  }

  // A lease would make the application wait for the export, and it has asked the remotes already.
  engine::BuildRequest request{.context = device->context,
                               .devices = {device->id},
                               .recipe = pending.recipe,
                               .policy = {.slow_export = engine::Policy::SlowExport::kWait,
                                          .leases_and_fetches = false,
                                          .loads = false}};
  bool from_copy = false;
  const auto build = [&] {
    cl::Built built = rebuild(drivers, *device, pending, from_copy);
    cl::check("building the program again", built.status);
    return std::move(built.program);
  };
  request.policy.compile = [&](const key::Recipe&) { return cl::Built{CL_SUCCESS, build()}; };
  request.policy.export_slowly = [&](cl_program program, const store::Entry& entry) {
    Export wanted{program, entry, pending.recipe.options, build};
    // The folder's name covers the paths of the headers, so a copy of them leads to another.
    const cl::Dispatch& cl = drivers.engine().dispatch();
    if (!pending.folder.empty() &&
        (from_copy || cl::folder_of(cl, program, device->id, quirks) == copy)) {
      wanted.launch_code = launch_code_in(pending.folder, drivers.scratch());
    }
    return export_slowly(drivers, *device, wanted);
  };
  request.policy.headers_unchanged = [](const key::Recipe&) {
    return true;
  };  // `rebuild` has checked them.
  request.policy.complete_entry = [&](store::Entry& entry) {
    // The facts are those of the application's build: a hit in the driver's cache has no log.
    pending.entry.binary = entry.binary;
    entry = pending.entry;
  };
  drivers.run(request);
  return true;
}

}  // namespace clkiln::helper

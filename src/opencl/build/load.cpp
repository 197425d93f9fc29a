// From entries to a program.

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/build/steps.hpp"
#include "opencl/drivers/pocl/folder_binary.hpp"
#include "opencl/drivers/pocl/launch_watch.hpp"
#include "opencl/drivers/pocl/unpack.hpp"

namespace clkiln::opencl {
namespace {

/// The entry's binary with the launch code that it has gained. Has further launches watched.
std::string binary_to_load(const store::Store& store, const BuildRequest& request,
                           const Target& target) {
  const store::Entry& entry = *target.found.entry;
  std::string binary = entry.binary.unpack();
  std::optional<pocl::FolderBinary> opened = pocl::FolderBinary::open(binary);
  if (!opened) return binary;
  const pocl::LaunchCode gained = pocl::launch_code_of(entry);
  opened->add(gained);
  const std::string folder_name = pocl::folder_for(entry, opened->folder());
  opened->set_folder(folder_name);
  const cl::Quirks& quirks = *target.identity->quirks;
  std::set<std::string> stored = opened->names();
  const bool has_all = pocl::unpack_ahead(*opened, quirks);
  if (!pocl::is_full(gained) && !cl::own_cache_is_off(quirks)) {
    const base::Path folder = cl::own_cache_folder(quirks) / folder_name;
    pocl::watch_launches(
        store, request.recipe,
        {.build = {folder, entry.key.digest, request.recipe.options, request.recipe.float_modes},
         .device = target.identity,
         .stored = std::move(stored),
         .adds_here = request.policy.slow_export == Policy::SlowExport::kPromptly,
         .saves_compiles = target.would_be_compiled && has_all});
  }
  return opened->bytes();
}

const Target& target_of(cl_device_id device, const Targets& targets) {
  return *std::ranges::find_if(
      targets, [&](const Target& each) { return std::ranges::count(each.devices, device) > 0; });
}

/// `code_for` takes a device's target.
cl::Built load_code(const cl::Dispatch& cl, const BuildRequest& request, const Targets& targets,
                    const auto& code_for) {
  std::vector<std::string> binaries;
  binaries.reserve(request.devices.size());
  for (cl_device_id device : request.devices)
    binaries.push_back(code_for(target_of(device, targets)));
  return load_binaries(cl, request.context, request.devices, binaries, request.recipe);
}

}  // namespace

cl::Built load(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
               Targets& targets, std::vector<EntryPtr>& entries) try {
  for (Target& target : targets) {
    target.loaded = std::make_shared<const Entry>(with_facts(*target.found.entry));
    target.kernels = base::join(kernel_names(*target.loaded), ";");
  }
  for (cl_device_id device : request.devices) entries.push_back(target_of(device, targets).loaded);

  const auto has_machine_code = [](const auto& entry) { return !machine_code_of(*entry).empty(); };
  if (store.settings.machine_code && std::ranges::all_of(entries, has_machine_code)) {
    cl::Built built = load_code(cl, request, targets, [](const Target& target) {
      return machine_code_of(*target.loaded).unpack();
    });
    if (built.status == CL_SUCCESS) return built;
    store.log.record_error(
        "the driver refused the machine code with " + cl::status_name(built.status),
        entries.front()->key.digest);
  }
  return load_code(cl, request, targets,
                   [&](const Target& target) { return binary_to_load(store, request, target); });
} catch (const base::FormatError&) {
  return {CL_INVALID_BINARY};
}

}  // namespace clkiln::opencl

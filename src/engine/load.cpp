// From entries to a program.

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "cl/folder_binary.hpp"
#include "engine/driver.hpp"
#include "engine/steps.hpp"

namespace clkiln::engine {
namespace {

/// The entry's binary with the launch code that it has gained. Has further launches watched.
std::string binary_to_load(const store::Store& store, const BuildRequest& request,
                           const Target& target) {
  const store::Entry& entry = *target.found.entry;
  std::string binary = entry.binary.unpack();
  std::optional<cl::FolderBinary> opened = cl::FolderBinary::open(binary);
  if (!opened) return binary;
  const cl::LaunchCode gained = store::launch_code_of(entry);
  opened->add(gained);
  const cl::Quirks& quirks = *target.identity->quirks;
  if (!store::is_full(gained) && !cl::own_cache_is_off(quirks)) {
    const base::Path folder = cl::own_cache_folder(quirks) / opened->folder();
    watch_launches(store, request.policy,
                   {{folder, entry.key.digest, request.recipe.options, request.recipe.float_modes},
                    target.identity,
                    opened->names()});
  }
  if (gained.empty()) return binary;
  return opened->bytes();
}

const Target& target_of(cl_device_id device, const Targets& targets) {
  return *std::ranges::find_if(
      targets, [&](const Target& each) { return std::ranges::count(each.devices, device) > 0; });
}

/// `code_for` takes a device's place in the request.
cl::Built load_code(const cl::Dispatch& cl, const BuildRequest& request, const auto& code_for) {
  std::vector<std::string> binaries;
  try {
    for (std::size_t i = 0; i < request.devices.size(); ++i) binaries.push_back(code_for(i));
  } catch (const base::FormatError&) {
    return {CL_INVALID_BINARY};
  }
  return load_binaries(cl, request.context, request.devices, binaries, request.recipe);
}

}  // namespace

std::vector<store::EntryPtr> entries_of(const BuildRequest& request, const Targets& targets) {
  std::vector<store::EntryPtr> entries;
  entries.reserve(request.devices.size());
  for (cl_device_id device : request.devices)
    entries.push_back(target_of(device, targets).found.entry);
  return entries;
}

cl::Built load(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
               const Targets& targets) {
  const std::vector<store::EntryPtr> entries = entries_of(request, targets);
  const auto has_machine_code = [](const auto& entry) { return !machine_code_of(*entry).empty(); };
  if (store.settings.machine_code && std::ranges::all_of(entries, has_machine_code)) {
    cl::Built built = load_code(
        cl, request, [&](std::size_t i) { return machine_code_of(*entries[i]).unpack(); });
    if (built.status == CL_SUCCESS) return built;
    store.log.record_error(
        "the driver refused the machine code with " + cl::status_name(built.status),
        entries.front()->key.digest);
  }
  return load_code(cl, request, [&](std::size_t i) {
    return binary_to_load(store, request, target_of(request.devices[i], targets));
  });
}

Targets drop_refused(store::Store& store, cl_int status, Targets targets) {
  if (status == CL_SUCCESS) return targets;
  for (Target& target : targets) {
    const store::Entry& entry = *target.found.entry;
    store.log.record_error("the driver refused the entry with " + cl::status_name(status),
                           target.key.digest);
    store.cache.refuse(entry.key.digest, entry.created);
    target.found = {.miss = {store::MissReason::kRefused, cl::status_name(status)}};
  }
  return targets;
}

}  // namespace clkiln::engine

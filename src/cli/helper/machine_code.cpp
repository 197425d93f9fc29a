#include "cli/helper/machine_code.hpp"

#include "base/file.hpp"
#include "cl/machine_code.hpp"
#include "engine/machine_code.hpp"

namespace clkiln::cli {

cl_device_id device_with_fingerprint(const cl::Dispatch& cl, const base::Digest& fingerprint) {
  for (cl_device_id device : cl::all_devices(cl)) {
    try {
      if (key::fingerprint_of(cl::identify(cl, device)) == fingerprint) return device;
    } catch (const cl::Error&) {
      continue;  // A device that cannot say what it is is not the one.
    }
  }
  return nullptr;
}

bool machine_code_task(engine::Tiers& tiers, const store::Task& task) {
  const auto stored = [&] { return tiers.disk().read_entry(task.id.key, store::Disk::Use::kNo); };
  const store::EntryPtr entry = stored();
  if (!entry || !entry->machine_code.empty()) return true;
  const engine::PendingMachineCode pending = engine::decode_machine_code_task(task.payload);

  const cl::Quirks& quirks = cl::quirks_of(pending.platform_name);
  const base::ScratchFolder driver_cache(tiers.folder().scratch());
  cl::use_private_cache(quirks, driver_cache.path());
  const cl::Dispatch& cl = cl::open_loader();
  cl_device_id device = device_with_fingerprint(cl, pending.device);
  if (device == nullptr) {
    if (task.owner.place != base::this_process().place) return false;
    throw std::runtime_error("the device or its driver has changed");
  }

  const cl::Context context = cl::create_context(cl, device);
  store::Entry faster = *entry;
  faster.machine_code = base::Packed(make_machine_code(cl, context.get(), device, quirks, *entry,
                                                       pending.options, driver_cache.path()));
  // It may have been cleared, or compiled anew, meanwhile.
  if (const store::EntryPtr now = stored(); now && now->created == entry->created) {
    tiers.keep(std::make_shared<const store::Entry>(std::move(faster)));
  }
  return true;
}

std::string make_machine_code(const cl::Dispatch& cl, cl_context context, cl_device_id device,
                              const cl::Quirks& quirks, const store::Entry& entry,
                              const std::optional<std::string>& options,
                              const std::string& driver_cache) {
  const auto load = [&](const std::string& code, std::string_view what) {
    cl::Built built = cl::create_from_binaries(cl, context, {&device, 1}, {&code, 1});
    cl::check(what, built.status);
    cl::check(what, cl::build(cl, built.program.get(), {&device, 1}, options));
    return std::move(built.program);
  };
  const std::string binary = entry.binary.unpack();
  const cl::Program from_binary = load(binary, "loading the binary");
  std::optional<std::string> code = cl::find_machine_code(driver_cache, binary);
  if (!code) {
    throw std::runtime_error(
        "this driver's cache holds none in a form that clkiln knows; turn machine_code off");
  }
  const cl::Program from_code = load(*code, "loading the machine code");
  if (!cl::have_same_kernels(cl, device, quirks, from_binary.get(), from_code.get())) {
    throw std::runtime_error("its kernels or their limits are not the binary's, so it is not used");
  }
  return *std::move(code);
}

}  // namespace clkiln::cli

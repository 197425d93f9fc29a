#include "core/engine/recorder.hpp"
#include "core/service/client/tasks.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/drivers/pocl/folder_binary.hpp"
#include "opencl/drivers/pocl/lean_binary.hpp"
#include "opencl/worker/requests.hpp"
#include "os/file.hpp"

namespace clkiln::worker {
namespace {

/// From the entry's own bitcode, in a private cache.
pocl::LaunchCode compile_again(Drivers& drivers, const Drivers::Device& device,
                               const store::Entry& entry, const pocl::PendingLaunchCode& pending,
                               const std::set<std::string>& names) {
  const cl::Dispatch& cl = drivers.builder().dispatch();
  const std::string binary = entry.binary.unpack();
  const os::TreeRemoval folder(drivers.private_cache(*device.identity->quirks) /
                               pocl::FolderBinary::open(binary).value().folder());
  const os::FloatModeScope float_mode(pending.float_modes.at_start);
  const cl::Built built = opencl::load_binaries(cl, device.context, {&device.id, 1}, {&binary, 1},
                                                {.options = pending.options});
  cl::check("loading the entry", built.status);
  return pocl::compile_launch_code(cl, built.program.get(), device.id, folder.path(),
                                   opencl::with_facts(entry).kernels, names);
}

}  // namespace

bool compile_launches(Drivers& drivers, const Drivers::Device& device, const store::Entry& entry,
                      const scan::Recipe& recipe, const std::set<std::string>& names) {
  const std::set<std::string> lacking = pocl::lacking_launch_code(entry, names);
  const pocl::PendingLaunchCode build{.options = recipe.options, .float_modes = recipe.float_modes};
  return !lacking.empty() &&
         pocl::add_launch_code(drivers.store(), entry,
                               compile_again(drivers, device, entry, build, lacking));
}

bool add_launch_code(Drivers& drivers, const pocl::PendingLaunchCode& pending) {
  if (pending.recording)
    engine::add_to_recording(drivers.store(), *pending.recording,
                             pocl::list_launch_code(pending.folder));
  const store::EntryPtr entry =
      drivers.store().cache.disk().read_entry(pending.key, store::Disk::Use::kNo);
  if (!entry) return true;
  bool has_device = true;
  const auto compile = [&](const std::set<std::string>& names) {
    drivers.set_up({true, pending.float_modes.at_start});
    const std::optional<Drivers::Device> device =
        drivers.find([&](const cl::Identity& each) { return scan::is_for(entry->key, each); });
    has_device = device.has_value();
    return device ? compile_again(drivers, *device, *entry, pending, names) : pocl::LaunchCode();
  };
  const bool has_added = !pending.folder.empty() &&
                         pocl::add_launch_code(drivers.store(), *entry, pending.folder, compile);
  // What is there may be another run's work, with other remotes, or that of a worker that was ended
  // before it asked for the upload.
  if (!has_added && !pending.may_be_in_vain && has_own_work(*entry))
    service::queue_upload(drivers.store(), *entry);
  return has_device;
}

}  // namespace clkiln::worker

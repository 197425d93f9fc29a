#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "core/service/client/tasks.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/drivers/nvidia/machine_code.hpp"
#include "opencl/worker/requests.hpp"

namespace clkiln::worker {
namespace {

/// Whether the driver's cache has the code from the application's own build, which saves compiling
/// it again. The cache must also take new code: loading the binary then either finds that file, or
/// adds a second one, which shows that the first was for other options.
bool application_left_it(Drivers& drivers, const store::Entry& entry,
                         const nvidia::PendingMachineCode& pending) {
  constexpr base::Duration kCoarseClock = std::chrono::seconds(2);
  const cl::Quirks& quirks = cl::quirks_of(pending.platform_name);
  const auto is_set = [](std::string_view name) {
    return os::get_variable(std::string(name)).has_value();
  };
  // What a link leaves there need not be what loading its binary would.
  if (entry.kind != key::Kind::kBuild || drivers.has_private_caches() ||
      drivers.store().settings.mode == settings::Mode::kRecache ||
      std::ranges::any_of(quirks.cache_limits, is_set) ||
      !os::can_write(cl::own_cache_folder(quirks))) {
    return false;
  }
  const base::Time compile_began = entry.created - entry.compile_time - kCoarseClock;
  std::optional<std::string> code;
  store::log_failure(drivers.store().settings, "the driver's cache: ", [&] {
    code =
        drivers.machine_codes(quirks).find(entry.binary.unpack(), pending.options, compile_began);
  });
  return code.has_value();
}

}  // namespace

bool add_machine_code(Drivers& drivers, const store::Task& task) {
  store::Store& store = drivers.store();
  const store::EntryPtr entry = store.cache.disk().read_entry(task.id.key, store::Disk::Use::kNo);
  if (!entry) return true;
  if (!machine_code_of(*entry).empty()) {
    // A worker may have been ended between adding the code and asking for the upload.
    if (entry->supplement && entry->supplement->provenance == store::Provenance::kOwn)
      service::queue_upload(store, *entry);
    return true;
  }
  const nvidia::PendingMachineCode pending = nvidia::decode_machine_code_task(task.payload);
  drivers.set_up({!application_left_it(drivers, *entry, pending)});
  const std::optional<Drivers::Device> device = drivers.find(pending.device);
  if (!device) return false;

  base::Packed code;
  try {
    code = base::Packed(make_machine_code(drivers, *device, *entry, pending.options));
  } catch (const base::Error&) {
    if (drivers.is_used()) throw NeedsNewWorker();  // An earlier request's files may be in the way.
    throw;
  }
  engine::add_to_entry(store, *entry, [&](store::Supplement& supplement) {
    supplement.machine_code = code;
    return true;
  });
  return true;
}

std::string make_machine_code(Drivers& drivers, const Drivers::Device& device,
                              const store::Entry& entry,
                              const std::optional<std::string>& options) {
  const cl::Dispatch& cl = drivers.builder().dispatch();
  const cl::Quirks& quirks = *device.identity->quirks;
  const auto load = [&](const std::string& code, std::string_view what) {
    cl::Built built = opencl::load_binaries(cl, device.context, {&device.id, 1}, {&code, 1},
                                            {.options = options});
    cl::check(what, built.status);
    return std::move(built.program);
  };
  const std::string binary = entry.binary.unpack();
  const cl::Program from_binary = load(binary, "loading the binary");
  std::optional<std::string> code = drivers.machine_codes(quirks).find(binary, options);
  if (!code)
    throw base::Error("this driver's cache holds none in a form that clkiln knows",
                      "turn machine_code off");
  const cl::Program from_code = load(*code, "loading the machine code");
  if (!nvidia::have_same_kernels(cl, device.id, quirks, from_binary.get(), from_code.get())) {
    throw base::Error("its kernels or their limits are not the binary's, so it is not used");
  }
  return *std::move(code);
}

}  // namespace clkiln::worker

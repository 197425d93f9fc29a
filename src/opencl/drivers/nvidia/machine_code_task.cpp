#include "opencl/drivers/nvidia/machine_code_task.hpp"

#include "base/text.hpp"
#include "core/service/client/launch.hpp"
#include "core/service/client/tasks.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/scan/key.hpp"

namespace clkiln::nvidia {

std::string encode_machine_code_task(const PendingMachineCode& pending) {
  base::Writer writer;
  writer.text(pending.platform_name).digest(pending.device).optional_text(pending.options);
  return writer.take();
}

PendingMachineCode decode_machine_code_task(std::string_view payload) {
  base::Reader reader(payload);
  return {std::string(reader.text()), reader.digest(), reader.optional_text()};
}

bool wants_machine_code(const settings::Settings& settings, const cl::Identity& device,
                        const opencl::Entry& entry) {
  return settings.machine_code && device.quirks->takes_machine_code && !entry.kernels.empty() &&
         machine_code_of(entry).empty();
}

void queue_machine_code(store::Store& store, const cl::Identity& device, const opencl::Entry& entry,
                        const std::optional<std::string>& options, Age age) {
  const settings::Settings& settings = store.settings;
  if (!wants_machine_code(settings, device, entry) || !store.cache.writable()) return;
  const store::TaskId id{store::TaskKind::kMachineCode, entry.key.digest};
  store.log.record_failure("machine code: ", id.key, [&] {
    if (service::find_helper(settings).empty()) return;
    if (age == Age::kOld && (store.queue.contains(id) || !store.cache.take_attempt(id.key))) return;
    // The worker needs a context of its own on the card, so it lets the application start first.
    store::Task task = service::make_task(id, opencl::setup_for(settings, device.driver_library),
                                          settings.capture_delay);
    task.payload =
        encode_machine_code_task({device.platform_name, scan::fingerprint_of(device), options});
    service::queue_task(store, task);
  });
}

}  // namespace clkiln::nvidia

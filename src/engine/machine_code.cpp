#include "engine/machine_code.hpp"

#include "base/text.hpp"
#include "engine/helper.hpp"

namespace clkiln::engine {
namespace {

/// Counts a try as a refusal of a key that no entry has.
bool may_try_again(Tiers& tiers, const base::Digest& key) {
  if (tiers.queue().contains({store::Chore::kMachineCode, key})) return false;
  const base::Digest tries =
      base::digest_of(base::Writer().text("machine code").digest(key).bytes());
  if (tiers.gave_up(tries)) return false;
  tiers.refuse(tries);
  return true;
}

}  // namespace

std::string encode_machine_code_task(const PendingMachineCode& pending) {
  base::Writer writer;
  writer.text(pending.platform_name).digest(pending.device).optional_text(pending.options);
  return writer.take();
}

PendingMachineCode decode_machine_code_task(std::string_view payload) {
  base::Reader reader(payload);
  return {std::string(reader.text()), reader.digest(), reader.optional_text()};
}

void request_machine_code(Tiers& tiers, const cl::Identity& device, const store::Entry& entry,
                          const std::optional<std::string>& options, Age age) {
  const base::Settings& settings = tiers.settings();
  if (!device.quirks->takes_machine_code || !entry.machine_code.empty() || entry.kernels.empty() ||
      !settings.machine_code || !tiers.stores()) {
    return;
  }
  try {
    const std::string helper = find_helper(settings);
    if (helper.empty() || (age == Age::kOld && !may_try_again(tiers, entry.key.digest))) return;
    store::Task task = make_task({store::Chore::kMachineCode, entry.key.digest}, settings);
    // The helper needs a context of its own on the card, so it lets the application start first.
    task.due = task.created + settings.capture_delay;
    task.payload =
        encode_machine_code_task({device.platform_name, key::fingerprint_of(device), options});
    hand_over(task, helper, tiers);
  } catch (const std::exception& error) {
    tiers.record_error(base::concat("machine code: ", error.what()), entry.key.digest);
  }
}

}  // namespace clkiln::engine

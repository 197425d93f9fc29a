#include "opencl/layer/query_time.hpp"

#include <atomic>

#include "opencl/layer/state.hpp"

namespace clkiln::layer {

void keep_query_time(const ProgramState& state, base::Duration elapsed) {
  constexpr base::Duration kWorthKeeping = std::chrono::milliseconds(20);
  if (elapsed < kWorthKeeping || state.devices.empty() || !state.devices.front().has_key) return;
  store::Store& store = the_engine().store();
  if (!store.cache.writable()) return;
  const DeviceState& part = state.devices.front();
  store::log_failure(store.settings, "statistics: ", [&] {
    const key::Key key = scan::key_of(*part.recipe, *the_engine().identities().of(part.device));
    const store::Disk& disk = store.cache.disk();
    // The first query does the work, and later ones copy.
    if (disk.contains(store::Item::kQueryTime, key.digest)) return;
    disk.write(store::Item::kQueryTime, key.digest, base::Writer().number(elapsed.count()).bytes());
  });
}

void count_saved_query(const ProgramState& state) {
  const DeviceState& part = state.devices.front();
  if (!part.is_hit || std::atomic_ref(state.was_queried).exchange(true)) return;
  store::Store& store = the_engine().store();
  store::log_failure(store.settings, "statistics: ", [&] {
    const auto use = store.cache.writable() ? store::Disk::Use::kYes : store::Disk::Use::kNo;
    const auto kept = store.cache.disk().read(store::Item::kQueryTime, part.entry->key.digest, use);
    if (kept) store.log.remark(store::Remark::Kind::kSavedQuery, base::Reader(*kept).duration());
  });
}

}  // namespace clkiln::layer

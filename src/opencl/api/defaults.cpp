#include "opencl/api/defaults.hpp"

#include <cstring>
#include <mutex>

#include "base/bytes.hpp"

namespace clkiln::api {

void Defaults::set(const ResolvedTarget& resolved, const Preamble& preamble) {
  const base::Digest digest =
      base::digest_of(base::Writer().text(preamble.options).text(preamble.header).bytes());
  Stamp stamp{};
  std::memcpy(stamp.data(), digest.data(), sizeof stamp);
  if (resolved.queue() != nullptr) {
    replace(resolved.queue(),
            {preamble, stamp, resolved.context(), Queue::retain(cl_, resolved.queue())});
    return;
  }
  for (cl_device_id device : resolved.devices()) {
    replace(device, {.preamble = preamble, .stamp = stamp, .device = hold(cl_, device)});
  }
}

// Entries release OpenCL objects, so they die outside the lock, here and in `forget`.
void Defaults::replace(const void* owner, Entry entry) {
  Entries fresh;
  if (!entry.preamble.options.empty() || !entry.preamble.header.empty()) {
    fresh.emplace(owner, std::move(entry));
  }
  Entries::node_type old;
  const std::lock_guard lock(mutex_);
  old = entries_.extract(owner);
  entries_.merge(fresh);
  ever_set_ = true;
}

void Defaults::forget(cl_context context) {
  Entries dropped;
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->second.context == context) dropped.insert(entries_.extract(entry));
  }
}

template <class Visit>
Stamp Defaults::visit_entries(const ResolvedTarget& resolved, Visit visit) {
  constexpr std::uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;  // Makes the order count.
  Stamp sum{};
  const std::lock_guard lock(mutex_);
  const auto of_queue = entries_.find(resolved.queue());
  for (cl_device_id device : resolved.devices()) {
    const auto found = of_queue != entries_.end() ? of_queue : entries_.find(device);
    const Entry* entry = found != entries_.end() ? &found->second : nullptr;
    const Stamp own = entry != nullptr ? entry->stamp : Stamp{};
    sum = {sum[0] * kOddMultiplier + own[0], sum[1] * kOddMultiplier + own[1]};
    visit(entry);
  }
  return sum;
}

Stamp Defaults::stamp(const ResolvedTarget& resolved) {
  return ever_set_ ? visit_entries(resolved, [](const Entry*) {}) : Stamp{};
}

Defaults::Snapshot Defaults::snapshot(const ResolvedTarget& resolved) {
  Snapshot taken;
  taken.stamp = visit_entries(resolved, [&](const Entry* entry) {
    taken.preambles.push_back(entry != nullptr ? entry->preamble : Preamble{});
  });
  return taken;
}

}  // namespace clkiln::api

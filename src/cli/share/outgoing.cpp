#include "cli/share/outgoing.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "cli/cache_folder.hpp"
#include "cli/output.hpp"
#include "cli/pending_work.hpp"
#include "core/remote/orders.hpp"
#include "core/remote/recordings.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

/// No parcels if it has been evicted, or is outdated: that one serves no build, and may be wrong.
/// Throws base::FormatError.
Outgoing pack_item(const store::Disk& disk, const remote::Trust& trust, const store::Stored& item) {
  std::vector<remote::Parcel> parcels;
  if (item.item == store::Item::kEntry) {
    const store::EntryPtr entry = disk.read_entry(item.key, store::Disk::Use::kNo);
    if (entry && !key::is_outdated(entry->key)) return pack_entry(trust, entry);
  } else if (item.item == store::Item::kOrder) {
    if (const auto order = store::read_order(disk, item.key, store::Disk::Use::kNo))
      parcels.push_back(remote::pack_order(trust, *order));
  } else if (auto content = disk.read(item.item, item.key, store::Disk::Use::kNo)) {
    parcels.push_back(remote::pack_recording(disk, trust, item.key, *std::move(content)));
  }
  return {std::move(parcels)};
}

}  // namespace

Outgoing pack_entry(const remote::Trust& trust, const store::EntryPtr& entry) {
  Outgoing item{{trust.pack(*entry)}, entry};
  if (entry->supplement) item.parcels.push_back(trust.pack(*entry->supplement));
  return item;
}

Option since_option() {
  return {"--since", "TIME",
          "Only what was used since then: 2h, 2026-03-01, 2026-03-01T12:00Z or @SECONDS"};
}

base::Time earliest_use(const Invocation& invocation) {
  if (!invocation.has("--since")) return {};
  try {
    return settings::parse_moment(invocation.value("--since"), base::now());
  } catch (const base::BadValue& error) {
    throw UsageError(base::concat("--since: ", error.what()));
  }
}

void refuse_problems(const std::vector<base::Error>& problems) {
  if (problems.empty()) return;
  std::for_each(problems.begin(), problems.end() - 1,
                [](const base::Error& each) { say(each.what()); });
  throw base::Error(problems.back());
}

std::uint64_t for_each_outgoing(const Invocation& invocation, const remote::Trust& trust,
                                const std::function<void(const Outgoing&)>& take) {
  const base::Time since = earliest_use(invocation);
  const store::Disk disk = cache_to_read(invocation.settings.values);
  for (const std::string& problem : finish_pending_work(invocation.settings.values).problems)
    say(problem);

  std::vector<store::Stored> items = disk.list();
  std::erase_if(items, [&](const store::Stored& item) {
    const bool wanted = item.item == store::Item::kEntry ||
                        (item.item == store::Item::kOrder && invocation.settings.values.ahead) ||
                        (item.item == store::Item::kRecording && invocation.has("--recordings"));
    return !wanted || item.last_used < since;
  });
  // A cache that is too small for them all keeps the last that it is given.
  std::ranges::sort(items, {}, [](const auto& item) { return std::tie(item.last_used, item.key); });

  std::uint64_t damaged = 0;
  std::uint64_t unsigned_items = 0;
  for (const store::Stored& item : items) {
    Outgoing packed;
    if (base::error_from<base::FormatError>([&] { packed = pack_item(disk, trust, item); }))
      ++damaged;
    const auto may_send = [&](const remote::Parcel& parcel) { return trust.may_send(parcel); };
    const auto first_unsigned = std::ranges::find_if_not(packed.parcels, may_send);
    unsigned_items += first_unsigned != packed.parcels.end() ? 1 : 0;
    packed.parcels.erase(first_unsigned, packed.parcels.end());
    if (!packed.parcels.empty()) take(packed);
  }
  if (damaged > 0) {
    say(counted(damaged, "damaged item is", "damaged items are") + " left out; run clkiln verify");
  }
  if (unsigned_items > 0) {
    say(counted(unsigned_items, "item is", "items are") +
        " left out, having come from elsewhere unsigned: a host signs only what it compiled");
  }
  return damaged + unsigned_items;
}

}  // namespace clkiln::cli

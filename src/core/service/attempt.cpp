#include "core/service/attempt.hpp"

#include "core/remote/orders.hpp"
#include "core/remote/placement.hpp"
#include "core/remote/shared_recordings.hpp"
#include "core/service/client/tasks.hpp"

namespace clkiln::service {
namespace {

using End = Attempt::End;

remote::Trust trust_to_upload(const settings::Settings& owner) {
  remote::Trust trust(owner);
  if (trust.uploads()) return trust;
  throw trust.problems().empty() ? base::Error("this host cannot sign") : trust.problems().back();
}

/// Those of the order, or of the entry and its supplement, that are not another host's. The
/// supplement comes first, so that whoever finds the entry finds both. Returns whether there were
/// any.
bool upload_own(remote::Remote& remote, const settings::Settings& owner, const store::Disk& disk,
                const base::Digest& key) {
  const store::EntryPtr entry = disk.read_entry(key, store::Disk::Use::kNo);
  const auto order = entry ? std::nullopt : store::read_order(disk, key, store::Disk::Use::kNo);
  if (!entry && !(order && order->compiled_here)) return false;
  const remote::Trust trust = trust_to_upload(owner);
  std::vector<remote::Parcel> parcels;
  const auto add = [&](const auto& item) {
    if (item.provenance == store::Provenance::kOwn || (!trust.signs() && item.signature.empty()))
      parcels.push_back(trust.pack(item));
  };
  if (order) {
    parcels.push_back(remote::pack_order(trust, *order));
  } else {
    if (entry->supplement) add(*entry->supplement);
    add(*entry);
    if (auto note = trust.pack_key_note(*entry)) parcels.push_back(*std::move(note));
  }
  for (const remote::Parcel& parcel : parcels) {
    const bool is_candidate = parcel.kind == remote::Parcel::Kind::kEntry && entry->conditions;
    remote.put(is_candidate ? place_on(remote, trust, *entry).key.digest : parcel.key,
               encode_parcel(parcel));
  }
  return !parcels.empty();
}

Attempt after_failure(const remote::Failure& failure) {
  using Kind = remote::Failure::Kind;
  const Kind kind = failure.kind();
  Attempt attempt{End::kFailedHere, failure.what(), !failure.concerns_one_entry(),
                  kind != Kind::kBackingOff};
  // A backoff follows every timeout, and outlasts a few retries.
  if (failure.passes())
    attempt.end =
        kind == Kind::kTimeout || kind == Kind::kBackingOff ? End::kFailedAWhile : End::kFailedNow;
  if (kind == Kind::kTooLarge) attempt.end = End::kGivenUp;
  return attempt;
}

/// Null if it needs credentials, and none of the callers has them.
std::shared_ptr<remote::Remote> remote_for(const remote::Address& address,
                                           const std::vector<CallerPtr>& callers) {
  for (const CallerPtr& caller : callers) {
    if (const remote::Address* own = caller->own_address(address)) return caller->remote(*own);
  }
  if (address.protocol == remote::Protocol::kS3 || address.lacks_secrets()) return nullptr;
  return callers.front()->remote(address);
}

}  // namespace

Attempt try_in_worker(const store::Task& task, store::Store& store,
                      const settings::Settings& settings, Worker& worker,
                      const std::stop_token& interruption) {
  using Status = Reply::Status;
  const base::Digest failures = failures_of(task.id.kind, task.entry, settings.helper_timeout);
  if (settings.mode != settings::Mode::kRecache && store.cache.failures(failures) >= kMostFailures)
    return {End::kGivenUp, std::string(kFailedTooOften)};

  const Reply reply = worker.ask(task.id, interruption);
  if (reply.status == Status::kCompiled || reply.status == Status::kCached) return {End::kDone};
  if (reply.status == Status::kKilled)
    return {.end = End::kFailedNow, .problem = reply.reason, .is_news = false};
  if (reply.status == Status::kLater) return {End::kFailedHere, reply.reason};
  // Until its capture is given up, each build of a program goes past the driver's own cache.
  if (reply.status >= Status::kCrashed || task.id.kind == store::TaskKind::kCapture)
    store.cache.count_failure(failures);
  return {End::kGivenUp, reply.reason};
}

Attempt try_upload(const store::Task& task, const std::vector<CallerPtr>& callers) try {
  const settings::Settings owner = settings::with_variables({}, task.setup.variables);
  const remote::Addresses addresses = remote::parse_addresses(owner.remote, task.setup.variables);
  // The URL lacks its secrets, so what is wrong with it here may not be what was wrong.
  if (addresses.usable.empty())
    return {End::kGivenUp, owner.remote + ": the URL is bad; clkiln doctor says why"};
  const remote::Address& address = addresses.usable.front();
  if (address.read_only) return {End::kDone};
  const std::shared_ptr<remote::Remote> remote = remote_for(address, callers);
  if (!remote) {
    return {End::kFailedHere,
            address.name +
                ": its credentials are not known here; run clkiln flush with this remote in the "
                "settings",
            true, false};
  }
  const store::Disk& disk = callers.front()->store().cache.disk();
  if (task.id.kind == store::TaskKind::kRecordings) {
    share_recordings(*remote, trust_to_upload(owner), disk,
                     remote::recordings_for(disk, task.entry), remote::Presence::kByIndex);
    return {End::kDone};
  }
  if (!upload_own(*remote, owner, disk, task.entry))
    return {End::kGivenUp, "an entry left the cache before it was uploaded"};
  return {End::kDone};
} catch (const remote::Failure& failure) {
  return after_failure(failure);
} catch (const base::FormatError& damage) {
  return {End::kGivenUp, damage.what()};
}

}  // namespace clkiln::service

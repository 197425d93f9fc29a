#include "helper/upload.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "os/lock.hpp"
#include "remote/orders.hpp"
#include "remote/trust.hpp"
#include "settings/url.hpp"

namespace clkiln::helper {
namespace {

/// The end of a run waits for up to 2 s, which sees it through a quick restart. A flush waits 8 s.
constexpr int kRetries = 4;
constexpr int kRetriesOfFlush = 6;

settings::Settings settings_of_owner(const store::Task& task) {
  settings::Settings settings;
  for (const char* name : {"remote", "signing_key", "trust_remote"}) {
    const settings::Setting& setting = *settings::find_setting(name);
    const auto value = task.environment.find(setting.variable());
    if (value != task.environment.end()) setting.parse(settings, value->second, "");
  }
  return settings;
}

/// Those of the order, or of the entry and its supplement, that are not another host's. The
/// supplement comes first, so that whoever finds the entry finds both.
std::vector<remote::Parcel> own_parcels(const settings::Settings& owner, const store::Disk& disk,
                                        const base::Digest& key) {
  const store::EntryPtr entry = disk.read_entry(key, store::Disk::Use::kNo);
  const auto order = entry ? std::nullopt : store::read_order(disk, key, store::Disk::Use::kNo);
  if (!entry && !(order && order->compiled_here)) return {};
  const remote::Trust trust(owner);
  if (!trust.uploads())
    throw trust.problems().empty() ? base::Error("this host cannot sign")
                                   : trust.problems().front();
  if (order) return {remote::pack_order(trust, *order)};
  std::vector<remote::Parcel> parcels;
  const auto add = [&](const auto& item) {
    if (item.provenance == store::Provenance::kOwn || (!trust.signs() && item.signature.empty()))
      parcels.push_back(trust.pack(item));
  };
  if (entry->supplement) add(*entry->supplement);
  add(*entry);
  return parcels;
}

}  // namespace

Uploader::Uploader(const store::Store& store, remote::Remote::Backoff backoff)
    : store_(store),
      backoff_(backoff),
      own_(remote::parse_addresses(store.settings.remote, os::current_environment()).usable) {
  // A process that a task started has the owner's URLs, without their secrets.
  std::erase_if(own_, [](const remote::Address& address) {
    return address.read_only || address.lacks_secrets();
  });
}

Uploader::Status Uploader::upload(const base::Digest& key, base::Duration patience) {
  const store::TaskId id{store::TaskKind::kUpload, key};
  if (const auto retries = retries_.find(key);
      retries != retries_.end() && !retries->second.due()) {
    return Status::kBusy;
  }
  if (!store_.queue.contains(id)) return Status::kDone;
  const os::FileLock lock = os::queue_for_lock(store_.folder.lock_path(name_of(id)), patience);
  if (!lock.may_proceed()) return Status::kBusy;
  store::Task task{id};
  try {
    while (std::optional<store::Task> next = store_.queue.read(id)) {
      task = *std::move(next);
      if (base::age_of(task.created) > store::Queue::kMaxAge) {
        throw base::Error("it has waited for a week", "run clkiln push");
      }
      if (const Status status = try_task(task); status != Status::kDone) return status;
    }
  } catch (const base::Error& error) {
    drop(task, error.what());
    store_.queue.remove(id);
  }
  retries_.erase(key);
  return Status::kDone;
}

Uploader::Status Uploader::try_task(const store::Task& task) {
  try {
    return work(task);
  } catch (const base::FormatError& error) {
    if (!give_up(task, error.what())) return Status::kLeft;
    store_.queue.remove(task.id);
    return Status::kDone;
  } catch (const base::Error& error) {  // The key's file or the disk may come back.
    problems_.insert(error.what());
    record(task, error.what());
    return Status::kLeft;
  }
}

Uploader::Status Uploader::work(const store::Task& task) {
  const settings::Settings owner = settings_of_owner(task);
  const std::vector<std::string_view> urls = settings::split_urls(owner.remote);
  Routes routes = route(task, urls);
  std::vector<std::string>& left = routes.left;
  if (routes.ready.empty() && !left.empty()) return retry_or_leave(task, routes);

  const store::Disk& disk = store_.cache.disk();
  const auto read_stored = [&] {
    return std::pair(disk.read(store::Item::kEntry, task.id.key, store::Disk::Use::kNo),
                     disk.read(store::Item::kSupplement, task.id.key, store::Disk::Use::kNo));
  };
  const auto stored = read_stored();
  if (const auto parcels = own_parcels(owner, disk, task.id.key); !parcels.empty()) {
    for (const auto& [url, destination] : routes.ready) {
      const auto is_sent = [&, to = destination](const auto& each) {
        return send(task, *to, each);
      };
      if (std::ranges::all_of(parcels, is_sent)) continue;
      left.emplace_back(url);
      routes.failures.push_back(*destination->failure);
      routes.failed_itself = true;
    }
  } else if (!routes.ready.empty() &&
             !give_up(task, "an entry left the cache before it was uploaded")) {
    return Status::kLeft;
  }
  if (left.empty()) {
    store_.queue.remove(task.id);
  } else if (left.size() < urls.size()) {
    store::Task unsent = task;
    unsent.environment[settings::find_setting("remote")->variable()] = base::join(left, " ");
    store_.queue.add(unsent);
  }
  // If the entry was improved meanwhile, the task that went just now may have been its new one.
  if (read_stored() != stored) store_.queue.add(task);
  return left.empty() ? Status::kDone : retry_or_leave(task, routes);
}

Uploader::Routes Uploader::route(const store::Task& task,
                                 const std::vector<std::string_view>& urls) {
  Routes routes;
  for (const std::string_view url : urls) {
    remote::Addresses addresses = remote::parse_addresses(url, task.environment);
    // The URL lacks its secrets, so what is wrong with it here may not be what was wrong.
    if (!addresses.problems.empty() &&
        !give_up(task, base::concat(url, ": the URL is bad; clkiln doctor says why"))) {
      routes.left.emplace_back(url);
    }
    for (remote::Address& address : addresses.usable) {
      if (address.read_only) continue;
      Destination* destination = with_credentials(std::move(address));
      const remote::Failure* failure =
          destination != nullptr && destination->failure ? &*destination->failure : nullptr;
      const bool is_down = failure != nullptr && !failure->concerns_one_entry() &&
                           (!failure->passes() ||
                            retries_[task.id.key].goes_by(destination->since_failure.elapsed()));
      if (is_down) routes.failures.push_back(*failure);
      if (destination == nullptr || is_down) {
        routes.left.emplace_back(url);
      } else {
        routes.ready.emplace_back(url, destination);
      }
    }
  }
  return routes;
}

Uploader::Destination* Uploader::with_credentials(remote::Address address) {
  const std::string id = address.location_id();
  if (const auto own = std::ranges::find(own_, id, &remote::Address::location_id);
      own != own_.end()) {
    address = *own;
  } else if (address.protocol == remote::Protocol::kS3 || address.lacks_secrets()) {
    problems_.insert(address.name +
                     ": its credentials are not known here; run clkiln flush with "
                     "this remote in the settings");
    return nullptr;
  }
  return &destinations_.try_emplace(id, std::move(address), store_.folder, backoff_).first->second;
}

bool Uploader::send(const store::Task& task, Destination& destination,
                    const remote::Parcel& parcel) {
  using Kind = remote::Failure::Kind;
  try {
    for (const base::Digest& name : destination.remote.names_of(parcel))
      destination.remote.put(name, encode_parcel(parcel));
    destination.failure.reset();
    return true;
  } catch (const remote::Failure& failure) {
    if (failure.kind() == Kind::kTooLarge && give_up(task, failure.what())) return true;
    const bool repeated = failure.passes() && destination.failure && destination.failure->passes();
    if (failure.kind() != Kind::kBackingOff && !repeated) record(task, failure.what());
    destination.failure = failure;
    destination.since_failure = {};
    return false;
  }
}

Uploader::Status Uploader::retry_or_leave(const store::Task& task, const Routes& routes) {
  using Kind = remote::Failure::Kind;
  Retries& retries = retries_[task.id.key];
  const bool has_time = persists_ && task.owner.container == os::this_process().container &&
                        os::is_running(task.owner);
  const int most = is_flush() ? kRetriesOfFlush : kRetries;
  const bool again = std::ranges::any_of(routes.failures, [&](const remote::Failure& failure) {
    // A backoff, which follows every timeout, outlasts a few retries.
    const bool passes_soon =
        failure.kind() != Kind::kTimeout && failure.kind() != Kind::kBackingOff;
    return failure.passes() && (has_time || (passes_soon && retries.count() < most));
  });
  if (again) {
    retries.put_off(routes.failed_itself);
    return Status::kBusy;
  }
  for (const remote::Failure& failure : routes.failures) problems_.insert(failure.what());
  retries_.erase(task.id.key);
  return Status::kLeft;
}

bool Uploader::give_up(const store::Task& task, const std::string& problem) {
  problems_.insert(problem);
  if (is_flush()) drop(task, problem);
  return is_flush();
}

void Uploader::drop(const store::Task& task, const std::string& problem) {
  problems_.insert(problem);
  dropped_.insert(task.id.key);
  record(task, problem);
}

void Uploader::record(const store::Task& task, const std::string& problem) const {
  store_.log.record({.run = task.run,
                     .outcome = store::Outcome::kError,
                     .key = {task.id.key},
                     .detail = "the entry was not uploaded: " + problem});
}

}  // namespace clkiln::helper

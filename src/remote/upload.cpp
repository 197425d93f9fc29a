#include "remote/upload.hpp"

#include <algorithm>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "remote/trust.hpp"

namespace clkiln::remote {
namespace {

bool lacks_secrets(const Address& address) {
  return address.password == base::kHiddenSecret || address.user == base::kHiddenSecret ||
         address.token == base::kHiddenSecret;
}

base::Settings settings_of_owner(const store::Task& task) {
  base::Settings settings;
  for (const char* name : {"remote", "signing_key", "trust_remote"}) {
    const base::Setting& setting = *base::find_setting(name);
    const auto value = task.environment.find(setting.variable());
    if (value != task.environment.end()) setting.parse(settings, value->second, "");
  }
  return settings;
}

/// Nothing if another host's entry has taken the place of the one that was compiled here.
std::optional<std::string> own_parcel(const base::Settings& owner, std::string_view stored,
                                      const base::Digest& key) {
  const Trust trust(owner);
  if (!trust.uploads()) throw std::runtime_error(base::join(trust.problems(), "; "));
  const store::Entry entry = store::decode_entry(stored, key);
  if (!entry.compiled_here) return std::nullopt;
  return encode_parcel(trust.pack(entry));
}

}  // namespace

Uploader::Uploader(const engine::Tiers& tiers, Remote::Rest rest)
    : tiers_(tiers),
      rest_(rest),
      own_(parse_addresses(tiers.settings().remote, base::current_environment()).usable) {
  // A process that a task started has the owner's URLs, without their secrets.
  std::erase_if(own_,
                [](const Address& address) { return address.read_only || lacks_secrets(address); });
}

Uploader::Outcome Uploader::upload(const base::Digest& key, base::Duration patience) {
  const store::TaskId id{store::Chore::kUpload, key};
  if (!tiers_.queue().contains(id)) return Outcome::kDone;
  const base::FileLock lock =
      base::queue_for_lock(tiers_.folder().lock_path(name_of(id)), patience);
  if (!lock.may_proceed()) return Outcome::kBusy;
  store::Task task{id};
  try {
    while (std::optional<store::Task> next = tiers_.queue().read(id)) {
      task = *std::move(next);
      if (base::now() - task.created > store::Queue::kMaxAge) {
        throw std::runtime_error("it has waited for a week; run clkiln push");
      }
      if (work(task) == Outcome::kLeft) return Outcome::kLeft;
    }
  } catch (const std::exception& error) {
    report(task, error.what());
    tiers_.queue().remove(id);
  }
  return Outcome::kDone;
}

Uploader::Outcome Uploader::work(const store::Task& task) {
  const base::Settings owner = settings_of_owner(task);
  const std::vector<std::string_view> urls = base::split_urls(owner.remote);
  auto [ready, left] = route(task, urls);
  if (ready.empty() && !left.empty()) return Outcome::kLeft;

  const auto read_stored = [&] {
    return tiers_.disk().read(store::Item::kEntry, task.id.key, store::Disk::Use::kNo);
  };
  const std::optional<std::string> stored = read_stored();
  if (const auto parcel = stored ? own_parcel(owner, *stored, task.id.key) : std::nullopt) {
    for (const auto& [url, remote] : ready) {
      if (!send(task, *remote, *parcel)) left.emplace_back(url);
    }
  }
  if (left.empty()) {
    tiers_.queue().remove(task.id);
  } else if (left.size() < urls.size()) {
    store::Task rest = task;
    rest.environment[base::find_setting("remote")->variable()] = base::join(left, " ");
    tiers_.queue().add(rest);
  }
  // If the entry was improved meanwhile, the task that went just now may have been its new one.
  if (read_stored() != stored) tiers_.queue().add(task);
  return left.empty() ? Outcome::kDone : Outcome::kLeft;
}

Uploader::Routes Uploader::route(const store::Task& task,
                                 const std::vector<std::string_view>& urls) {
  Routes routes;
  for (const std::string_view url : urls) {
    // A malformed URL yields no address. The miss has recorded it.
    for (Address& address : parse_addresses(url, task.environment).usable) {
      if (address.read_only) continue;
      Remote* remote = with_credentials(std::move(address));
      if (remote == nullptr || down_.contains(remote)) {
        routes.left.emplace_back(url);
      } else {
        routes.ready.emplace_back(url, remote);
      }
    }
  }
  return routes;
}

Remote* Uploader::with_credentials(Address address) {
  const std::string place = address.place();
  if (const auto own = std::ranges::find(own_, place, &Address::place); own != own_.end()) {
    address = *own;
  } else if (address.protocol == Protocol::kS3 || lacks_secrets(address)) {
    problems_.insert(address.name +
                     ": its credentials are not known here; run clkiln flush with "
                     "this remote in the settings");
    return nullptr;
  }
  return &remotes_.try_emplace(place, std::move(address), tiers_.folder(), rest_).first->second;
}

bool Uploader::send(const store::Task& task, Remote& remote, const std::string& parcel) {
  try {
    remote.put(task.id.key, parcel);
    return true;
  } catch (const Failure& failure) {
    if (failure.kind() == Failure::Kind::kResting) {
      problems_.insert(failure.what());
    } else {
      report(task, failure.what());
    }
    if (failure.kind() == Failure::Kind::kRefused) return true;
    down_.insert(&remote);
    return false;
  }
}

void Uploader::report(const store::Task& task, const std::string& problem) {
  problems_.insert(problem);
  tiers_.record({.run = task.run,
                 .outcome = store::Outcome::kError,
                 .key = {task.id.key},
                 .detail = "the entry was not uploaded: " + problem});
}

}  // namespace clkiln::remote

#include "remote/upload.hpp"

#include <algorithm>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "remote/trust.hpp"

namespace clkiln::remote {
namespace {

const std::string& remote_variable() {
  static const std::string name = base::find_setting("remote")->variable();
  return name;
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

}  // namespace

Uploader::Uploader(const engine::Tiers& tiers, Remote::Rest rest)
    : tiers_(tiers),
      rest_(rest),
      own_(parse_addresses(tiers.settings().remote, base::current_environment()).usable) {
  // A process that a task started has the owner's URLs, without their secrets.
  std::erase_if(own_, [](const Address& address) {
    return address.read_only || address.password == base::kHiddenSecret ||
           address.user == base::kHiddenSecret || address.token == base::kHiddenSecret;
  });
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
  const Trust trust(owner);
  if (!trust.uploads()) throw std::runtime_error(base::join(trust.problems(), "; "));

  const auto read_stored = [&] {
    return tiers_.disk().read(store::Item::kEntry, task.id.key, store::Disk::Use::kNo);
  };
  const std::vector<std::string_view> urls = base::split_urls(owner.remote);
  std::optional<std::string> stored;
  std::optional<std::string> bytes;
  std::vector<std::string> left;
  for (const std::string_view url : urls) {
    if (!bytes && (stored = read_stored())) {
      const store::Entry entry = store::decode_entry(*stored, task.id.key);
      if (entry.compiled_here) bytes = encode_parcel(trust.pack(entry));
    }
    if (bytes && !send(task, url, *bytes)) left.emplace_back(url);
  }
  if (!left.empty() && left.size() == urls.size()) return Outcome::kLeft;

  if (left.empty()) {
    tiers_.queue().remove(task.id);
  } else {
    store::Task rest = task;
    rest.environment[remote_variable()] = base::join(left, " ");
    tiers_.queue().add(rest);
  }
  // If the entry was improved meanwhile, the task that went just now may have been its new one.
  if (!urls.empty() && read_stored() != stored) tiers_.queue().add(task);
  return left.empty() ? Outcome::kDone : Outcome::kLeft;
}

bool Uploader::send(const store::Task& task, std::string_view url, const std::string& bytes) {
  Remote* remote = nullptr;
  try {
    remote = remote_for(task, url);
    if (remote == nullptr || down_.contains(remote)) return false;
    if (!remote->address().read_only) remote->put(task.id.key, bytes);
  } catch (const std::invalid_argument&) {
    // The URL is malformed, which the miss has already recorded.
  } catch (const Failure& failure) {
    if (failure.kind() == Failure::Kind::kResting) {
      problems_.insert(failure.what());
    } else {
      report(task, failure.what());
    }
    if (failure.kind() == Failure::Kind::kRefused) return true;
    down_.insert(remote);
    return false;
  }
  return true;
}

Remote* Uploader::remote_for(const store::Task& task, std::string_view url) {
  Address address = parse_address(url, task.environment);
  const std::string place = address.place();
  const auto own = std::ranges::find(own_, place, &Address::place);
  if (address.read_only) {
    return &remotes_.try_emplace("", address, tiers_.folder(), rest_).first->second;
  }
  if (own != own_.end()) {
    address = *own;
  } else if (address.protocol == Protocol::kS3 || base::contains(url, base::kHiddenSecret)) {
    problems_.insert(base::concat(url,
                                  ": its credentials are not known here; run clkiln flush "
                                  "with this remote in the settings"));
    return nullptr;
  }
  return &remotes_.try_emplace(place, std::move(address), tiers_.folder(), rest_).first->second;
}

void Uploader::report(const store::Task& task, const std::string& problem) {
  problems_.insert(problem);
  tiers_.record({.run = task.run,
                 .outcome = store::Outcome::kError,
                 .key = {task.id.key},
                 .detail = "the entry was not uploaded: " + problem});
}

}  // namespace clkiln::remote

#include "core/service/client/tasks.hpp"

#include "base/text.hpp"
#include "core/service/client/connection.hpp"
#include "core/service/client/launch.hpp"
#include "settings/url.hpp"
#include "settings/values.hpp"

namespace clkiln::service {
namespace {

/// A task for each remote, whose `entry` stands for that remote and the signing key.
std::vector<store::Task> task_for_each_remote(const settings::Settings& settings,
                                              store::TaskKind kind, base::Duration delay = {}) {
  std::vector<store::Task> tasks;
  const std::string urls = settings::hide_credentials(settings.remote);
  for (const std::string_view url : settings::split_urls(urls)) {
    store::Setup setup = make_setup(settings);
    setup.variables["CLKILN_REMOTE"] = url;
    // An upload leaves in place the candidates that this host would take.
    if (kind == store::TaskKind::kUpload)
      setup.variables["CLKILN_TRUSTED_KEYS"] = settings.trusted_keys.string();
    base::Writer destination;
    for (const auto& [name, value] : setup.variables) {
      if (name.starts_with("AWS_") || name == "CLKILN_REMOTE" || name == "CLKILN_SIGNING_KEY")
        destination.text(value);
    }
    tasks.push_back(
        make_task({kind, base::digest_of(destination.bytes())}, std::move(setup), delay));
  }
  return tasks;
}

/// A host that signs uploads only what it can sign.
bool may_upload(const settings::Settings& settings, bool is_own) {
  return !settings.remote.empty() &&
         (settings.signing_key.empty() ? settings.trust_remote : is_own);
}

}  // namespace

store::Task make_task(const store::TaskId& id, store::Setup setup, base::Duration delay) {
  const base::Time now = base::now();
  return {id, id.key, store::run_id(), os::this_process(), now, now + delay, std::move(setup)};
}

void queue_task(const store::Store& store, const store::Task& task) {
  queue_task(store, task, store.queue.hold(task.id));
}

void queue_task(const store::Store& store, const store::Task& task, const os::FileLock& /*held*/) {
  const base::Path helper = find_helper(store.settings);
  if (helper.empty()) return;
  const auto wake = [&](const Wake& request) {
    // The task stays for the next service.
    store::log_failure(store.settings, "the helper was not reached: ", [&] {
      send_request(helper, store.settings, request);
    });
  };
  try {
    store.cache.disk().write_with_room(task.entry, task.payload.size(),
                                       [&] { store.queue.add(task); });
  } catch (const store::QueueFull&) {
    wake({});  // Nothing else would drain it.
    throw;
  }
  wake({task.id});
}

void queue_upload(const store::Store& store, const store::Entry& entry) {
  queue_upload(store, entry.key.digest, has_own_work(entry));
}

void queue_upload(const store::Store& store, const base::Digest& key, bool is_own) {
  if (!may_upload(store.settings, is_own)) return;
  store.log.record_failure("the entry was not uploaded, and needs clkiln push: ", key, [&] {
    for (store::Task& task : task_for_each_remote(store.settings, store::TaskKind::kUpload)) {
      task.id.key = base::digest_of(base::Writer().digest(task.entry).digest(key).bytes());
      task.entry = key;
      queue_task(store, task);
    }
  });
}

std::vector<store::Task> uploads_of_recordings(const settings::Settings& settings) {
  constexpr base::Duration kToGatherMore = std::chrono::seconds(30);
  if (!settings.share_recordings || !may_upload(settings, true)) return {};
  auto tasks = task_for_each_remote(settings, store::TaskKind::kRecordings, kToGatherMore);
  for (store::Task& task : tasks)
    task.id.key = base::digest_of(base::to_hex(task.entry) + task.run);
  return tasks;
}

base::Digest failures_of(store::TaskKind kind, const base::Digest& entry, base::Duration timeout) {
  return base::digest_of(
      base::concat(name_of(store::TaskId{kind, entry}), settings::duration_to_text(timeout)));
}

}  // namespace clkiln::service

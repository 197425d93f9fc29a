#include "core/service/client/tasks.hpp"

#include "base/text.hpp"
#include "core/service/client/connection.hpp"
#include "core/service/client/launch.hpp"
#include "settings/url.hpp"
#include "settings/values.hpp"

namespace clkiln::service {
namespace {

/// An entry has a task for each remote and signing key, so that none replaces another.
store::Task upload_task(const base::Digest& key, std::string_view url, store::Setup setup) {
  setup.variables["CLKILN_REMOTE"] = url;
  base::Writer destination;
  for (const auto& [name, value] : setup.variables) {
    if (name.starts_with("AWS_") || name == "CLKILN_REMOTE" || name == "CLKILN_SIGNING_KEY")
      destination.text(value);
  }
  store::Task task = make_task({store::TaskKind::kUpload, key}, std::move(setup));
  task.id.key = base::digest_of(destination.digest(key).bytes());
  return task;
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
  const settings::Settings& settings = store.settings;
  // A host that signs uploads only what it can sign.
  const bool uploads = settings.signing_key.empty() ? settings.trust_remote : is_own;
  if (!uploads || settings.remote.empty()) return;
  const std::string urls = settings::hide_credentials(settings.remote);
  store.log.record_failure("the entry was not uploaded, and needs clkiln push: ", key, [&] {
    for (const std::string_view url : settings::split_urls(urls))
      queue_task(store, upload_task(key, url, make_setup(settings)));
  });
}

base::Digest failures_of(store::TaskKind kind, const base::Digest& entry, base::Duration timeout) {
  return base::digest_of(
      base::concat(name_of(store::TaskId{kind, entry}), settings::duration_to_text(timeout)));
}

}  // namespace clkiln::service

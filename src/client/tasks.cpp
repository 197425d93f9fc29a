#include "client/tasks.hpp"

#include <algorithm>
#include <cstdint>

#include "base/text.hpp"
#include "client/launch.hpp"
#include "key/includes.hpp"
#include "os/lock.hpp"
#include "settings/url.hpp"
#include "store/seen_files.hpp"

namespace clkiln::client {
namespace {

/// Headers may be temporary files. Larger ones than this must stay in place until the capture.
constexpr std::size_t kMaxCarriedHeaders = std::size_t{8} << 20;

void carry_headers(store::PendingCapture& capture) {
  std::size_t size = 0;
  bool has_headers = false;
  for (const key::Lookup& lookup : capture.recipe.includes.lookups) {
    if (!lookup.digest) continue;
    has_headers = true;
    size += os::file_info(lookup.path).value_or(os::FileInfo{}).size;
  }
  if (!has_headers || size > kMaxCarriedHeaders) return;
  key::Includes with_content = key::scan_includes(capture.recipe, true);
  if (with_content.digest != capture.recipe.includes.digest) return;
  capture.recipe.includes = std::move(with_content);
  capture.symlinks = store::find_symlinks(capture.recipe);
}

/// A task of this process, due after `delay`.
store::Task make_task(const store::TaskId& id, const settings::Settings& settings,
                      base::Duration delay) {
  const base::Time now = base::now();
  store::Task task{id,  store::run_id(), os::this_process(),
                   now, now + delay,     settings::to_environment(settings)};
  task.environment.merge(helper_environment());
  std::erase_if(task.environment, [](const auto& item) { return !travels_with_task(item.first); });
  for (auto& [name, value] : task.environment) {
    if (name == "CLKILN_REMOTE" || name.starts_with("AWS_ENDPOINT_URL"))
      value = settings::hide_credentials(value);
  }
  return task;
}

/// With the run, the owner and the times of `task`.
store::Task for_launch_code(store::Task task, const store::PendingLaunchCode& pending) {
  task.payload = encode_launch_code_task(pending);
  task.id = {store::TaskKind::kLaunchCode, base::digest_of(task.payload + task.run)};
  return task;
}

void wake_supervisor(const store::Store& store, const base::Path& helper) {
  // A supervisor looks at the queue once more after it lets go, so it cannot miss a task.
  if (os::FileLock(supervisor_lock_path(store)).state() == os::FileLock::State::kBusy) return;
  os::start_detached(helper_launch(helper, store.settings, "serve"));
}

void hand_over(const store::Store& store, const base::Path& helper, const store::Task& task) {
  try {
    store.cache.disk().write_with_room(task.id.key, task.payload.size(),
                                       [&] { store.queue.add(task); });
  } catch (const store::QueueFull&) {
    wake_supervisor(store, helper);  // Nothing else would drain it.
    throw;
  }
  wake_supervisor(store, helper);
}

}  // namespace

bool travels_with_task(std::string_view variable) {
  return cl::is_driver_variable(variable) ||
         // The loader in PyOpenCL's wheel looks for drivers in that home.
         cl::is_listed({kLoaderVariable, kDriverVariable, "PYOPENCL_HOME"}, variable) ||
         cl::is_listed({"OCL_ICD_*", "OPENCL_LAYERS", "OPENCL_LAYER_PATH", "OPENCL_VENDOR_PATH",
                        "LD_LIBRARY_PATH", "PATH", "HOME", "XDG_CACHE_HOME", "TMPDIR",
                        "CLKILN_MAX_SIZE", "CLKILN_MODE", "CLKILN_LOG", "CLKILN_MACHINE_CODE",
                        "CLKILN_HELPER_TIMEOUT", "CLKILN_MAX_WORKERS", "CLKILN_CAPTURE_DELAY"},
                       variable) ||
         cl::is_listed(
             {"CLKILN_REMOTE", "CLKILN_SIGNING_KEY", "CLKILN_TRUST_REMOTE", "AWS_ENDPOINT_URL*",
              "AWS_REGION", "AWS_DEFAULT_REGION", "CURL_CA_BUNDLE", "SSL_CERT_FILE"},
             variable);
}

base::Path supervisor_lock_path(const store::Store& store) {
  // A worker knows the remotes of its task's owner, but not their credentials.
  const std::string remotes = settings::hide_credentials(store.settings.remote);
  const std::uint64_t audience =
      base::checksum(remotes + (remotes == store.settings.remote ? "" : "+"));
  return store.folder.lock_path(
      base::concat("server-", os::this_process().container, "-", std::to_string(audience)));
}

bool queue_capture(const store::Store& store, const cl::Identity& device,
                   store::PendingCapture capture, base::Duration delay) {
  const settings::Settings& settings = store.settings;
  const base::Path helper = find_helper(settings);
  if (helper.empty()) return false;
  store::Task task =
      make_task({store::TaskKind::kCapture, capture.entry.key.digest}, settings, delay);
  task.environment[kDriverVariable] = device.driver_library.string();
  carry_headers(capture);
  const os::FileLock held = store.queue.hold(task.id);
  try {
    const std::optional<store::Task> earlier = store.queue.read(task.id);
    if (earlier && settings.mode != settings::Mode::kRecache) {
      store::PendingCapture replaced = store::decode_capture(earlier->payload, task.id.key);
      if (capture.entry.provenance != store::Provenance::kOwn)  // It must hold for both builds.
        replaced.entry.provenance = capture.entry.provenance;
      capture.entry.provenance = replaced.entry.provenance;
      // The driver's own cache has then served this build, perhaps without a log.
      if (replaced.salt == capture.salt) capture.entry = std::move(replaced.entry);
      // Without this, a stream of builds would put the capture off for good.
      if (earlier->owner.container == task.owner.container && os::is_running(earlier->owner)) {
        task.due = std::min(task.due, earlier->due);
      }
      // The earlier build keeps its launches, and its run keeps a task to wait for.
      if (replaced.folder != capture.folder || earlier->run != task.run)
        store.queue.add(for_launch_code(
            *earlier,
            {replaced.folder, task.id.key, replaced.recipe.options, replaced.recipe.float_modes}));
    }
  } catch (const base::FormatError&) {
    // The new task replaces the damaged one.
  } catch (const store::QueueFull&) {
    // A later run adds the launch code.
  }
  task.payload = encode_capture(capture);
  hand_over(store, helper, task);
  return true;
}

std::string pending_salt(const store::Store& store, const base::Digest& key,
                         const key::Recipe& recipe, const cl::Quirks& quirks) try {
  const std::optional<store::Task> task = store.queue.read({store::TaskKind::kCapture, key});
  if (!task || store.settings.mode == settings::Mode::kRecache) return {};
  const store::PendingCapture pending = store::decode_capture(task->payload, key);
  const base::Path& folder = pending.folder;
  // Otherwise the driver would compile, and under a salt that says it need not be watched.
  const bool would_hit =
      pending.recipe.options == recipe.options &&
      (folder.empty() || (folder == cl::own_cache_folder(quirks) / cl::name_of_folder(folder) &&
                          store::SeenFiles(store.cache.disk(), key, folder).bitcode()));
  return would_hit ? pending.salt : "";
} catch (const base::Error&) {
  return {};
}

bool wants_machine_code(const settings::Settings& settings, const cl::Identity& device,
                        const store::Entry& entry) {
  return settings.machine_code && device.quirks->takes_machine_code && !entry.kernels.empty() &&
         machine_code_of(entry).empty();
}

void queue_machine_code(store::Store& store, const cl::Identity& device, const store::Entry& entry,
                        const std::optional<std::string>& options, Age age) {
  const settings::Settings& settings = store.settings;
  if (!wants_machine_code(settings, device, entry) || !store.cache.writable()) return;
  const store::TaskId id{store::TaskKind::kMachineCode, entry.key.digest};
  try {
    const base::Path helper = find_helper(settings);
    if (helper.empty()) return;
    if (age == Age::kOld && (store.queue.contains(id) || !store.cache.take_attempt(id.key))) return;
    // The worker needs a context of its own on the card, so it lets the application start first.
    store::Task task = make_task(id, settings, settings.capture_delay);
    task.environment[kDriverVariable] = device.driver_library.string();
    task.payload = store::encode_machine_code_task(
        {device.platform_name, key::fingerprint_of(device), options});
    hand_over(store, helper, task);
  } catch (const base::Error& error) {
    store.log.record_error(base::concat("machine code: ", error.what()), id.key);
  }
}

void queue_launch_code(const store::Store& store, const store::PendingLaunchCode& pending,
                       const base::Path& driver) {
  try {
    const base::Path helper = find_helper(store.settings);
    if (helper.empty()) return;
    store::Task task = for_launch_code(make_task({}, store.settings, {}), pending);
    task.environment[kDriverVariable] = driver.string();
    hand_over(store, helper, task);
  } catch (const base::Error& error) {
    store.log.record_error(base::concat("launch code: ", error.what()), pending.key);
  }
}

void queue_upload(const store::Store& store, const store::Entry& entry) {
  queue_upload(store, entry.key.digest, has_own_work(entry));
}

void queue_upload(const store::Store& store, const base::Digest& key, bool is_own) {
  const settings::Settings& settings = store.settings;
  // A host that signs uploads only what it can sign.
  const bool uploads = settings.signing_key.empty() ? settings.trust_remote : is_own;
  if (!uploads || settings.remote.empty()) return;
  const store::TaskId id{store::TaskKind::kUpload, key};
  try {
    const base::Path helper = find_helper(settings);
    if (!helper.empty()) hand_over(store, helper, make_task(id, settings, {}));
  } catch (const store::QueueFull&) {
    store.log.record_error("too many uploads are pending; run clkiln push later", id.key);
  } catch (const base::Error& error) {
    store.log.record_error(base::concat("the entry was not uploaded: ", error.what()), id.key);
  }
}

}  // namespace clkiln::client

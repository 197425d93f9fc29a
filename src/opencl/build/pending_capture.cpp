#include "opencl/build/pending_capture.hpp"

#include "core/service/client/tasks.hpp"
#include "opencl/build/answers.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/drivers/pocl/launch_code.hpp"
#include "opencl/drivers/pocl/seen_files.hpp"
#include "opencl/scan/includes.hpp"
#include "opencl/scan/key.hpp"
#include "os/file.hpp"

namespace clkiln::opencl {
namespace {

/// Headers may be temporary files. Larger ones than this must stay in place until the capture.
constexpr std::size_t kMaxCarriedHeaders = std::size_t{8} << 20;

void carry_headers(PendingCapture& capture) {
  std::size_t size = 0;
  bool has_headers = false;
  for (const scan::Lookup& lookup : capture.recipe.includes.lookups) {
    if (!lookup.digest) continue;
    has_headers = true;
    size += os::file_info(lookup.path).value_or(os::FileInfo{}).size;
  }
  if (!has_headers || size > kMaxCarriedHeaders) return;
  scan::Includes with_content = scan::scan_includes(capture.recipe, true);
  if (with_content.digest != capture.recipe.includes.digest) return;
  capture.recipe.includes = std::move(with_content);
  capture.symlinks = find_symlinks(capture.recipe);
}

/// With its payload. Nothing if there is none, or it cannot be read: a new one then replaces it.
std::optional<std::pair<store::Task, PendingCapture>> read_pending(const store::Store& store,
                                                                   const base::Digest& key) {
  if (store.settings.mode == settings::Mode::kRecache) return std::nullopt;
  std::optional<std::pair<store::Task, PendingCapture>> pending;
  store::log_failure(store.settings, "", [&] {
    const std::optional<store::Task> task = store.queue.read({store::TaskKind::kCapture, key});
    if (task) pending.emplace(*task, decode_capture(task->payload, key));
  });
  return pending;
}

}  // namespace

std::string encode_capture(const PendingCapture& capture) {
  base::Writer writer;
  writer.text(capture.platform_name).text(encode_entry(to_store(capture.entry)));
  scan::write_recipe(writer, capture.recipe);
  writer.number(capture.input_binaries.size());
  for (const std::string& binary : capture.input_binaries) writer.text(binary);
  write_symlinks(writer, capture.symlinks);
  writer.text(capture.folder.string()).text(capture.salt);
  return writer.take();
}

PendingCapture decode_capture(std::string_view payload, const base::Digest& key) {
  base::Reader reader(payload);
  PendingCapture capture;
  capture.platform_name = reader.text();
  capture.entry = with_facts(store::decode_entry(reader.text(), key));
  capture.recipe = scan::read_recipe(reader);
  for (std::size_t left = reader.count(); left > 0; --left) {
    capture.input_binaries.emplace_back(reader.text());
  }
  capture.symlinks = read_symlinks(reader);
  capture.folder = reader.text();
  capture.salt = reader.text();
  return capture;
}

void queue_capture(const store::Store& store, const cl::Identity& device, PendingCapture capture,
                   base::Duration delay) {
  const base::Digest key = capture.entry.key.digest;
  store::Task task = service::make_task({store::TaskKind::kCapture, key},
                                        setup_for(store.settings, device.driver_library), delay);
  carry_headers(capture);

  const os::FileLock held = store.queue.hold(task.id);
  std::optional<store::Task> for_earlier_build;
  if (auto pending = read_pending(store, key)) {
    auto& [earlier, replaced] = *pending;
    if (capture.entry.provenance != store::Provenance::kOwn)  // It must hold for both builds.
      replaced.entry.provenance = capture.entry.provenance;
    capture.entry.provenance = replaced.entry.provenance;
    // The driver's own cache has then served this build, perhaps without a log.
    if (replaced.salt == capture.salt) capture.entry = std::move(replaced.entry);
    // Without this, a stream of builds would put the capture off for good.
    if (earlier.owner.container == task.owner.container && os::is_running(earlier.owner))
      task.due = std::min(task.due, earlier.due);
    // The earlier build keeps its launches, and its run keeps a task to wait for.
    if (replaced.folder != capture.folder || earlier.run != task.run) {
      for_earlier_build = pocl::as_launch_task(
          std::move(earlier),
          {replaced.folder, key, replaced.recipe.options, replaced.recipe.float_modes});
    }
  }
  // That task comes first, so that its run is never without one.
  if (for_earlier_build) service::queue_task(store, *for_earlier_build);
  task.payload = encode_capture(capture);
  service::queue_task(store, task, held);
}

std::optional<Entry> pending_entry(const store::Store& store, const base::Digest& key) {
  auto task = read_pending(store, key);
  if (!task) return std::nullopt;
  PendingCapture& pending = task->second;
  const cl::Quirks& quirks = cl::quirks_of(pending.platform_name);
  generalize_answers(pending.entry, pending.recipe.options, "", quirks.tidies_options);
  return std::move(pending.entry);
}

bool capture_is_given_up(const store::Store& store, const base::Digest& key) {
  const base::Digest failures =
      service::failures_of(store::TaskKind::kCapture, key, store.settings.helper_timeout);
  return store.cache.failures(failures) >= service::kMostFailures;
}

std::string pending_salt(const store::Store& store, const base::Digest& key,
                         const scan::Recipe& recipe, const cl::Quirks& quirks) {
  const auto task = read_pending(store, key);
  if (!task) return {};
  const PendingCapture& pending = task->second;
  const base::Path& folder = pending.folder;
  // Otherwise the driver would compile, and under a salt that says it need not be watched.
  const bool would_hit =
      pending.recipe.options == recipe.options &&
      scan::fingerprint_of(pending.recipe) == scan::fingerprint_of(recipe) &&
      (folder.empty() || (folder == cl::own_cache_folder(quirks) / pocl::name_of_folder(folder) &&
                          pocl::SeenFiles(store.cache.disk(), key, folder).bitcode()));
  return would_hit ? pending.salt : "";
}

}  // namespace clkiln::opencl

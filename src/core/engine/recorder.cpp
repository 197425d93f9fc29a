#include "core/engine/recorder.hpp"

#include "core/service/client/tasks.hpp"
#include "os/file.hpp"

namespace clkiln::engine {
namespace {

os::FileLock hold_recording(const store::Store& store, const base::Digest& id) {
  return os::queue_for_lock(store.folder.lock_path("recording-" + base::to_hex(id)),
                            std::chrono::seconds(1));
}

bool touch_item(const store::Disk& disk, store::Item item, const base::Digest& id) {
  const os::File file = os::File::open(disk.path_of(item, id), os::File::Access::kRead);
  if (file) file.touch();
  return static_cast<bool>(file);
}

void note_use(const store::Store& store, const base::Digest& id, store::RecordingUse use,
              const std::optional<store::RecordingUse>& before) {
  const std::vector<store::Task> uploads = service::uploads_of_recordings(store.settings);
  for (const store::Task& upload : uploads) use.destinations.insert(upload.entry);
  if (use == before) {
    touch_item(store.cache.disk(), store::Item::kUse, id);
  } else {
    store::write_use(store.cache.disk(), id, use);
  }
  // Every run looks at the remote's index, and so puts back what that has lost.
  for (const store::Task& upload : uploads) {
    if (use != before || !store.queue.contains(upload.id)) service::queue_task(store, upload);
  }
}

void remove_recording(const store::Disk& disk, const base::Digest& id) {
  disk.remove(store::Item::kUse, id);
  disk.remove(store::Item::kRecording, id);
}

void keep_as_variant(const store::Disk& disk, const base::Digest& id,
                     const store::Recording& recording, store::RecordingUse use) {
  const base::Digest variant = store::variant_id(id, std::exchange(use.conditions, {}));
  disk.write(store::Item::kRecording, variant, store::encode_recording(recording));
  store::write_use(disk, variant, use);
}

}  // namespace

void keep_recording(const store::Store& store, const base::Digest& id, store::Recording recording,
                    const std::function<std::string()>& make_recipe) {
  if (!store.settings.record || !store.cache.writable()) return;
  const store::Disk& disk = store.cache.disk();
  store.log.record_failure("", {}, [&] {
    const os::FileLock held = hold_recording(store, id);
    const std::optional<store::RecordingUse> use = store::read_use(disk, id);
    if (use && use->conditions == recording.conditions() &&
        store.settings.mode != settings::Mode::kRecache &&
        touch_item(disk, store::Item::kRecording, id))
      return note_use(store, id, *use, use);

    recording.recipe = make_recipe();
    if (const auto earlier = store::read_recording(disk, id, store::Disk::Use::kNo)) {
      recording.extras = earlier->extras;
      if (use && use->conditions != recording.conditions())
        keep_as_variant(disk, id, *earlier, *use);
    }
    remove_recording(disk, store::variant_id(id, recording.conditions()));
    // Leave to share its earlier content is no leave to share this.
    disk.remove(store::Item::kUse, id);
    disk.write(store::Item::kRecording, id, store::encode_recording(recording));
    note_use(store, id, {recording.conditions(), recording.revision()}, std::nullopt);
  });
}

void add_to_recording(const store::Store& store, const base::Digest& id,
                      const std::set<std::string>& extras) {
  if (!store.settings.record || !store.cache.writable()) return;
  const store::Disk& disk = store.cache.disk();
  store.log.record_failure("", {}, [&] {
    const os::FileLock held = hold_recording(store, id);
    const std::optional<store::RecordingUse> use = store::read_use(disk, id);
    auto recording = use ? store::read_recording(disk, id, store::Disk::Use::kNo) : std::nullopt;
    if (!recording || !recording->add_extras(extras)) return;
    disk.write(store::Item::kRecording, id, store::encode_recording(*recording));
    note_use(store, id, {use->conditions, recording->revision(), use->destinations}, use);
  });
}

}  // namespace clkiln::engine

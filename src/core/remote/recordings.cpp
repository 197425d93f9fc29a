#include "core/remote/recordings.hpp"

#include "base/bytes.hpp"
#include "base/path.hpp"
#include "os/file.hpp"

namespace clkiln::remote {
namespace {

constexpr base::Format kNoteFormat{"CLKILN-N", 1};
constexpr std::size_t kMaxNoteSize = 4096;

base::Path notes_folder(const store::Disk& disk) {
  return disk.folder().path("imported");
}

base::Path note_path(const store::Disk& disk, const base::Digest& id) {
  return notes_folder(disk) / base::to_hex(id);
}

}  // namespace

Parcel pack_recording(const store::Disk& disk, const Trust& trust, const base::Digest& id,
                      std::string content) {
  Parcel parcel{Parcel::Kind::kRecording, id, std::move(content)};
  if (const auto note = os::read_file(note_path(disk, id), kMaxNoteSize)) {
    base::Reader reader(base::unseal(kNoteFormat, *note));
    if (reader.digest() == base::digest_of(parcel.content)) {
      parcel.signature = reader.text();
      return parcel;
    }
  }
  trust.sign(parcel);
  return parcel;
}

std::string imported_signature(const store::Disk& disk, const base::Digest& id) {
  const auto note = os::read_file(note_path(disk, id), kMaxNoteSize);
  const auto content = disk.read(store::Item::kRecording, id, store::Disk::Use::kNo);
  if (!note || !content) return {};
  base::Reader reader(base::unseal(kNoteFormat, *note));
  return reader.digest() == base::digest_of(*content) ? std::string(reader.text()) : "";
}

void keep_imported_recording(const store::Disk& disk, const Parcel& parcel) {
  base::Writer note;
  note.digest(base::digest_of(parcel.content)).text(parcel.signature);
  disk.remove(store::Item::kUse, parcel.key);
  disk.folder().write(note_path(disk, parcel.key), base::seal(kNoteFormat, note.bytes()));
  disk.write(store::Item::kRecording, parcel.key, parcel.content);
}

void remove_stale_notes(const store::Disk& disk) {
  for (const std::string& name : os::list_folder(notes_folder(disk))) {
    const auto id = base::digest_from_hex(name);
    if (!id || disk.contains(store::Item::kRecording, *id)) continue;
    // A young one may belong to an import that is about to write its recording.
    const auto info = os::file_info(note_path(disk, *id));
    if (info && base::age_of(info->modified) > std::chrono::hours(1)) {
      os::remove_file(note_path(disk, *id));
    }
  }
}

}  // namespace clkiln::remote

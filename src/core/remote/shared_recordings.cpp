#include "core/remote/shared_recordings.hpp"

#include "core/remote/recordings.hpp"
#include "core/store/recording.hpp"

namespace clkiln::remote {
namespace {

/// A server may drop a recording and keep the index, so one that is in use goes again each day.
bool is_news(const Listing& ours, const Listing& theirs) {
  const auto day = [](base::Time time) { return std::chrono::floor<std::chrono::days>(time); };
  return ours.used > theirs.used &&
         (ours.revision != theirs.revision ||
          (day(ours.used) != day(theirs.used) && ours.used - theirs.used > std::chrono::hours(1)));
}

bool holds_recording(Remote& remote, const Trust& trust, const base::Digest& id) {
  const Answer bytes = remote.get(id);
  return bytes && !base::error_from<Rejection>(
                      [&] { static_cast<void>(trust.open(*bytes, id, Parcel::Kind::kRecording)); });
}

/// Nothing if it has gone, is damaged, or may not leave this host.
std::optional<std::string> parcel_of(const store::Disk& disk, const Trust& trust,
                                     const base::Digest& id) {
  return base::default_on<base::FormatError>([&]() -> std::optional<std::string> {
    std::optional<std::string> content =
        disk.read(store::Item::kRecording, id, store::Disk::Use::kNo);
    if (!content) return std::nullopt;
    store::decode_recording(*content);
    const Parcel parcel = pack_recording(disk, trust, id, *std::move(content));
    std::string bytes = encode_parcel(parcel);
    if (!trust.may_send(parcel) || bytes.size() > kMaxObjectSize) return std::nullopt;
    return bytes;
  });
}

}  // namespace

Index recordings_for(const store::Disk& disk, const base::Digest& destination) {
  Index index;
  for (const store::Stored& stored : disk.list()) {
    const auto use = stored.item == store::Item::kUse ? read_use(disk, stored.key) : std::nullopt;
    if (use && use->destinations.contains(destination))
      index[stored.key] = {use->revision, stored.last_used};
  }
  return index;
}

std::size_t share_recordings(Remote& remote, const Trust& trust, const store::Disk& disk, Index own,
                             Presence presence) {
  const Index listed = read_own_index(remote, trust);
  std::size_t uploaded = 0;
  std::erase_if(own, [&](const auto& each) {
    const auto& [id, listing] = each;
    if (listed.contains(id) && !is_news(listing, listed.at(id)) &&
        (presence == Presence::kByIndex || holds_recording(remote, trust, id)))
      return false;
    std::optional<std::string> parcel = parcel_of(disk, trust, id);
    if (!parcel) return true;
    remote.put(id, *std::move(parcel));
    ++uploaded;
    return false;
  });
  if (!own.empty()) add_to_own_index(remote, trust, own);
  return uploaded;
}

void keep_fetched_recording(const store::Disk& disk, const Trust& trust, const base::Digest& id,
                            std::string_view bytes) {
  keep_imported_recording(disk, trust.open(bytes, id, Parcel::Kind::kRecording));
}

}  // namespace clkiln::remote

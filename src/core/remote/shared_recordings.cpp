#include "core/remote/shared_recordings.hpp"

#include "core/remote/recordings.hpp"
#include "core/store/recording.hpp"

namespace clkiln::remote {
namespace {

using namespace std::chrono_literals;
using store::Disk;

/// A server may drop a recording and keep the index, so one that is in use is looked for each day.
bool is_news(const Listing& ours, const Listing& theirs) {
  const auto day = [](base::Time time) { return std::chrono::floor<std::chrono::days>(time); };
  if (ours.revision != theirs.revision) return ours.used + 24h > theirs.used;
  return day(ours.used) != day(theirs.used) && ours.used > theirs.used + 1h;
}

LocalRecording own_recording(const store::Stored& stored, const store::RecordingUse& use) {
  const bool is_variant = use.conditions == base::Digest{};
  return {stored.key,
          is_variant ? stored.key : store::variant_id(stored.key, use.conditions),
          {use.revision, stored.last_used}};
}

class Sharing {
 public:
  Sharing(Remote& remote, const Trust& trust, const Disk& disk)
      : remote_(remote), trust_(trust), disk_(disk) {}

  /// Nothing if the remote has none that this host would take.
  [[nodiscard]] std::optional<store::Recording> fetch(const base::Digest& id) const {
    const Answer bytes = remote_.get(listed_name(trust_.own_key(), id));
    if (!bytes) return std::nullopt;
    return base::default_on<base::Error>([&] {
      return std::optional(
          store::decode_recording(trust_.open(*bytes, id, Parcel::Kind::kRecording).content));
    });
  }

  /// With the extras of `theirs` too, if it is this host's own. Gives its revision; nothing if it
  /// has gone, is damaged, or may not leave this host.
  [[nodiscard]] std::optional<base::Digest> upload(const LocalRecording& local,
                                                   const std::optional<store::Recording>& theirs) {
    std::optional<std::string> content =
        disk_.read(store::Item::kRecording, local.id, Disk::Use::kNo);
    auto recording = base::default_on<base::FormatError>(
        [&] { return content ? std::optional(store::decode_recording(*content)) : std::nullopt; });
    // A run may have replaced it since it was listed.
    if (!recording || (local.listed_id != local.id &&
                       local.listed_id != store::variant_id(local.id, recording->conditions())))
      return std::nullopt;
    if (local.is_own && theirs && recording->add_extras(theirs->extras))
      content = store::encode_recording(*recording);
    if (theirs && theirs->revision() == recording->revision()) return theirs->revision();
    if (!put(listed_name(trust_.own_key(), local.listed_id), local.listed_id, *content))
      return std::nullopt;
    // For compiling ahead, which knows a program and neither a signer nor conditions.
    if (local.listed_id != local.id || !local.is_own) put(local.id, local.id, *content);
    ++uploaded_;
    return recording->revision();
  }

  [[nodiscard]] std::size_t uploaded() const { return uploaded_; }

 private:
  bool put(const base::Digest& name, const base::Digest& id, const std::string& content) {
    const Parcel parcel = pack_recording(disk_, trust_, id, content);
    std::string bytes = encode_parcel(parcel);
    if (!trust_.may_send(parcel) || bytes.size() > kMaxObjectSize) return false;
    remote_.put(name, std::move(bytes));
    return true;
  }

  Remote& remote_;
  const Trust& trust_;
  const Disk& disk_;
  std::size_t uploaded_ = 0;
};

}  // namespace

LocalRecordings recordings_used_since(const Disk& disk, base::Time since) {
  LocalRecordings all;
  for (const store::Stored& stored : disk.list()) {
    if (stored.last_used < since) continue;
    if (stored.item == store::Item::kUse) {
      if (const auto use = read_use(disk, stored.key)) all.push_back(own_recording(stored, *use));
    } else if (stored.item == store::Item::kRecording && !read_use(disk, stored.key)) {
      if (const auto recording = store::read_recording(disk, stored.key, Disk::Use::kNo))
        all.push_back({stored.key, stored.key, {recording->revision(), stored.last_used}, false});
    }
  }
  return all;
}

LocalRecordings recordings_for(const Disk& disk, const base::Digest& destination) {
  LocalRecordings all;
  for (const store::Stored& stored : disk.list()) {
    const auto use = stored.item == store::Item::kUse ? read_use(disk, stored.key) : std::nullopt;
    if (use && use->destinations.contains(destination)) all.push_back(own_recording(stored, *use));
  }
  return all;
}

std::size_t share_recordings(Remote& remote, const Trust& trust, const Disk& disk,
                             const LocalRecordings& own, Presence presence) {
  Sharing sharing(remote, trust, disk);
  const Index listed = read_own_index(remote, trust);
  Index listings;
  for (const LocalRecording& local : own) {
    const auto found = listed.find(local.listed_id);
    const bool is_listed = found != listed.end();
    Listing listing = local.listing;
    if (is_listed && !local.is_own) listing = found->second;
    const bool is_due = !is_listed || is_news(listing, found->second);
    if (is_listed) listing.used = std::max(listing.used, found->second.used + 1ns);
    const auto theirs = is_listed && (is_due || presence == Presence::kByAsking)
                            ? sharing.fetch(local.listed_id)
                            : std::nullopt;
    if (is_due || (presence == Presence::kByAsking && !theirs)) {
      const std::optional<base::Digest> revision = sharing.upload(local, theirs);
      if (!revision) continue;
      listing.revision = *revision;
    } else {
      listing.revision = found->second.revision;
    }
    listings[local.listed_id] = listing;
  }
  if (!listings.empty()) add_to_own_index(remote, trust, listings);
  return sharing.uploaded();
}

void keep_fetched_recording(const Disk& disk, const Trust& trust, const base::Digest& id,
                            std::string_view bytes) {
  keep_imported_recording(disk, trust.open(bytes, id, Parcel::Kind::kRecording));
}

}  // namespace clkiln::remote

// Recordings on their way to and from a remote. These throw Failure and os::Error.
#pragma once

#include "core/remote/index.hpp"
#include "core/store/disk.hpp"

namespace clkiln::remote {

struct LocalRecording {
  base::Digest id{};
  base::Digest listed_id{};
  Listing listing;
  bool is_own = true;  ///< Otherwise no run here has used it, and its time says little.
};
using LocalRecordings = std::vector<LocalRecording>;

/// All that were used since then. One that no run here has made counts by when it was last read.
LocalRecordings recordings_used_since(const store::Disk& disk, base::Time since);
/// Those that runs on this host have asked to have uploaded to `destination`.
LocalRecordings recordings_for(const store::Disk& disk, const base::Digest& destination);

/// How to tell that a remote has a recording already.
enum class Presence { kByIndex, kByAsking };

/// Uploads those of `own` that the remote lacks, and lists them all. Gives how many it uploaded.
std::size_t share_recordings(Remote& remote, const Trust& trust, const store::Disk& disk,
                             const LocalRecordings& own, Presence presence);

/// Keeps what a remote has answered for this id. Throws Rejection.
void keep_fetched_recording(const store::Disk& disk, const Trust& trust, const base::Digest& id,
                            std::string_view bytes);

}  // namespace clkiln::remote

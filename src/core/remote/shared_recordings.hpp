// Recordings on their way to and from a remote. These throw Failure and os::Error.
#pragma once

#include "core/remote/index.hpp"
#include "core/store/disk.hpp"

namespace clkiln::remote {

/// Those that runs on this host have asked to have uploaded to `destination`.
Index recordings_for(const store::Disk& disk, const base::Digest& destination);

/// How to tell that a remote has a recording already.
enum class Presence { kByIndex, kByAsking };

/// Uploads those of `own` that the remote lacks, and lists them all. Gives how many it uploaded.
std::size_t share_recordings(Remote& remote, const Trust& trust, const store::Disk& disk, Index own,
                             Presence presence);

/// Keeps what a remote has answered for this id. Throws Rejection.
void keep_fetched_recording(const store::Disk& disk, const Trust& trust, const base::Digest& id,
                            std::string_view bytes);

}  // namespace clkiln::remote

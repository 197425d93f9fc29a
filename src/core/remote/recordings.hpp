// Recordings from elsewhere. A recording has no room for a signature, so the one that an imported
// recording came with is kept in a note beside it, and tells it from this host's own.
#pragma once

#include <string>

#include "core/remote/parcel.hpp"
#include "core/remote/trust.hpp"
#include "core/store/disk.hpp"

namespace clkiln::remote {

/// As Trust::pack does for an entry.
Parcel pack_recording(const store::Disk& disk, const Trust& trust, const base::Digest& id,
                      std::string content);

/// For a parcel that Trust::open accepted.
void keep_imported_recording(const store::Disk& disk, const Parcel& parcel);

/// Removes the notes of recordings that have been evicted.
void remove_stale_notes(const store::Disk& disk);

/// The signature that a recording was imported with. Empty for one that was made here.
std::string imported_signature(const store::Disk& disk, const base::Digest& id);

}  // namespace clkiln::remote

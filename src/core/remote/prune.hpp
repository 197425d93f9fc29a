// Removing parcels from a folder remote, and what a revoked key signed from wherever it lies.
#pragma once

#include <optional>
#include <vector>

#include "core/remote/keys.hpp"
#include "core/store/disk.hpp"

namespace clkiln::remote {

struct FolderLimits {
  std::optional<std::uint64_t> size;
  base::Time used_before;
  std::vector<PublicKey> revoked;
};

struct FolderPruning {
  store::Removed removed;         ///< Each parcel counts as an entry, whatever its kind.
  std::vector<base::Path> stuck;  ///< What could not be read, or could not be removed.
};

/// Removes the revoked and the old, then the least recently used, and what crashed writers left.
/// Files that are no parcels are neither counted nor touched. Throws os::Error.
FolderPruning prune_folder(const base::Path& root, const FolderLimits& limits);

/// Removes from the local cache what came with a signature by one of `keys`, and what was made
/// from that.
store::Removed remove_signed_by(const store::Disk& disk, const std::vector<PublicKey>& keys);

}  // namespace clkiln::remote

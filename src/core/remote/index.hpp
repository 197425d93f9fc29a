// Which recordings a remote holds, for servers that cannot list. Each signing key has an index of
// its own there, so that no host signs what another wrote. docs/dev/formats.md gives the layout.
// These throw Failure.
#pragma once

#include <map>

#include "core/remote/transport/remote.hpp"
#include "core/remote/trust.hpp"

namespace clkiln::remote {

struct Listing {
  base::Digest revision{};
  base::Time used;     ///< By a run that recorded, to within an hour.
  PublicKey signer{};  ///< Whose index it is in. Only `read_trusted_indexes` sets this.

  bool operator==(const Listing&) const = default;
};

/// By the recordings' ids.
using Index = std::map<base::Digest, Listing>;

/// Past this, those that were used longest ago go.
inline constexpr std::size_t kMostListings = 100'000;

std::string encode_index(const Index& index);
/// Throws base::FormatError.
Index decode_index(std::string_view bytes);

/// What a listed recording is called on the remote. So the hosts of one key replace none of
/// another's.
base::Digest listed_name(const std::optional<PublicKey>& signer, const base::Digest& id);

/// That of this host's key. Empty if it is absent, or not to be trusted.
Index read_own_index(Remote& remote, const Trust& trust);
/// Returns once it has seen them there, a while after its last write.
void add_to_own_index(Remote& remote, const Trust& trust, const Index& listings);

/// All those that this host trusts, as one. `problems` gets why any was rejected.
Index read_trusted_indexes(Remote& remote, const Trust& trust, std::vector<std::string>& problems);

}  // namespace clkiln::remote

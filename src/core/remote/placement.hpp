// Where on a remote an entry goes.
#pragma once

#include <map>

#include "core/remote/transport/remote.hpp"
#include "core/remote/trust.hpp"
#include "core/store/candidates.hpp"

namespace clkiln::remote {

/// What this process has put there, by name. Their conditions and times of creation will do.
using Placed = std::map<base::Digest, store::EntryPtr>;

/// A place counts as free if this host would reject what is there. A host that may not read keeps
/// the entry's own key. Throws Failure.
store::CandidatePlace place_on(Remote& remote, const Trust& trust, const store::Entry& entry,
                               const Placed& placed = {});

/// Nothing if the remote has none, or lets this host write but not read. Throws Failure.
std::optional<std::string> get_if_allowed(Remote& remote, const base::Digest& name);

}  // namespace clkiln::remote

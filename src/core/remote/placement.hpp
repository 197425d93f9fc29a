// Where on a remote an entry goes.
#pragma once

#include "core/remote/transport/remote.hpp"
#include "core/remote/trust.hpp"
#include "core/store/candidates.hpp"

namespace clkiln::remote {

/// A place counts as free if this host would reject what is there, or may not read it. Throws
/// Failure.
store::CandidatePlace place_on(Remote& remote, const Trust& trust, const store::Entry& entry);

/// Nothing if the remote has none, or lets this host write but not read. Throws Failure.
std::optional<std::string> get_if_allowed(Remote& remote, const base::Digest& name);

}  // namespace clkiln::remote

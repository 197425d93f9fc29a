#pragma once

#include "base/settings.hpp"
#include "base/socket.hpp"

namespace clkiln::remote {

/// Answers engine::RemoteClient, each connection on a thread of its own. Returns when none is open
/// and the last process that asked has ended, or has asked nothing for two minutes.
void serve_fetches(const base::Settings& settings, const base::Socket& listener);

}  // namespace clkiln::remote

// The service: the one process, for a user's cache in a container, that does all that is slow, may
// crash or needs the network. Clients start it on demand, and it ends when it is idle.
#pragma once

#include "core/service/caller.hpp"

namespace clkiln::service {

/// `listener` has the name `name`. `settings` are those of the client that started it, and say only
/// where its own faults are logged.
void serve(const settings::Settings& settings, const std::string& name, os::Socket listener,
           IsFrontVariable is_front_variable);

}  // namespace clkiln::service

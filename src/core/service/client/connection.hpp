// Reaching the service, and starting it on demand.
#pragma once

#include "core/service/client/protocol.hpp"
#include "settings/settings.hpp"

namespace clkiln::service {

using Request = decltype(Message::request);

/// A service that says nothing for this long has hung.
inline constexpr base::Duration kLongestSilence = std::chrono::seconds(5);
struct Silence : base::Error {
  Silence() : Error("it did not answer") {}
};

/// Sends the request to the service of this user, container and cache, and does not wait for that
/// to be ready. `helper` is the command that runs it. Throws base::Error.
os::Socket send_request(const base::Path& helper, const settings::Settings& settings,
                        Request request);
/// The same, but starts none. Gives a closed Socket if none runs.
os::Socket send_if_running(const base::Path& helper, const settings::Settings& settings,
                           Request request);

/// Passes over heartbeats. Nothing if no answer comes within `limit`. Throws Silence, and os::Error
/// if the service has gone.
std::optional<std::string> await_answer(const os::Socket& connection, base::Duration limit);

/// From now on this process has a service of its own, since the usual one is of no use.
void use_private_service();

}  // namespace clkiln::service

// The application's side of remotes. All that touches them happens in the service.
#pragma once

#include <optional>
#include <string>

#include "core/service/client/protocol.hpp"
#include "core/store/store.hpp"
#include "os/mutex.hpp"
#include "os/socket.hpp"

namespace clkiln::service {

/// The fleet's lease on one key. The service keeps it while this lives, and then until the
/// entry is uploaded.
class FleetLease {
 public:
  FleetLease() = default;
  explicit FleetLease(os::Socket connection);
  FleetLease(FleetLease&&) noexcept = default;
  FleetLease& operator=(FleetLease&&) = delete;
  ~FleetLease();

  [[nodiscard]] bool is_held() const { return static_cast<bool>(connection_); }

 private:
  os::Socket connection_;
  int process_ = 0;
};

/// The entry in a reply of kHit. Throws base::FormatError.
store::Found accept_entry(FetchReply reply);

struct Fetched {
  store::Found found;
  FleetLease lease;
  // As in FetchReply.
  unsigned next_remote = 0;
  bool has_waited = false;
};

/// Thread-safe, and fetches do not wait for each other. It holds no connection between them, so a
/// fork, an exec, or an application that closes all its files finds nothing to break.
class RemoteClient {
 public:
  explicit RemoteClient(const store::Store& store) : store_(store) {}

  /// The caller keeps a hit. A fault is recorded, and is a miss. A lease is taken only where this
  /// process can store the entry, and is awaited.
  Fetched fetch(FetchRequest request);

 private:
  Fetched ask_helper(const FetchRequest& request);

  const store::Store& store_;
  os::Mutex mutex_;
  std::optional<base::Stopwatch> since_failure_;  ///< Of a helper.
};

}  // namespace clkiln::service

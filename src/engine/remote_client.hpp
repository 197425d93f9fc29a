// The application's side of remotes. All that touches them happens in a helper, which this starts
// at the first fetch and which then stays for the next.
#pragma once

#include <string>

#include "base/mutex.hpp"
#include "base/socket.hpp"
#include "engine/remote_messages.hpp"
#include "engine/tiers.hpp"

namespace clkiln::engine {

/// The fleet's lease on one key. The helper keeps it while this lives, and then until the entry is
/// uploaded.
class FleetLease {
 public:
  FleetLease() = default;
  explicit FleetLease(base::Socket connection);
  FleetLease(FleetLease&&) noexcept = default;
  FleetLease& operator=(FleetLease&&) = delete;
  ~FleetLease();

 private:
  base::Socket connection_;
  int process_ = 0;
};

struct Fetched {
  Found found;
  FleetLease lease;
};

/// Thread-safe, and fetches do not wait for each other. It holds no descriptor between them, so a
/// fork, an exec, or an application that closes all its files finds nothing to break.
class RemoteClient {
 public:
  explicit RemoteClient(Tiers& tiers) : tiers_(tiers) {}

  /// The caller keeps a hit. A fault is recorded, and is a miss. With `share_compile`, a miss
  /// first waits up to `patience` for a host that compiles this key, or else takes the lease.
  Fetched fetch(const base::Digest& key, bool share_compile, base::Duration patience);

 private:
  /// Where a helper listens.
  struct Door {
    std::string name;
    int opener = 0;  ///< This process, or the one that it was forked from.
  };

  Fetched ask_helper(const FetchRequest& request);
  base::Socket connect();
  Door open_door(const Door& failed);

  Tiers& tiers_;
  base::Mutex mutex_;
  Door door_;
  base::Time given_up_until_;  ///< After a helper that failed.
};

/// Leaves an entry that this host compiled for the helper to upload, if the settings ask for that.
void queue_upload(const Tiers& tiers, const store::Entry& entry);

}  // namespace clkiln::engine

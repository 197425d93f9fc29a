// Answering the fetches of one process, and keeping the fleet's leases for it.
#pragma once

#include <functional>
#include <shared_mutex>

#include "core/service/caller.hpp"
#include "core/service/fetch_ahead.hpp"

namespace clkiln::service {

/// Thread-safe. It reads the key files anew for each process.
class Fetcher {
 public:
  Fetcher(CallerPtr caller, const os::ProcessId& process);

  /// `await_upload` has the entry uploaded, and calls its argument every second until that is done.
  void answer(const FetchRequest& request, const os::Socket& client,
              const std::function<void(const std::function<void()>&)>& await_upload);

  /// Waits until no entry is being fetched ahead, and then fetches the recordings that `lacking`
  /// names, unless the first is on no remote. It stops when `on_arrival` gives false.
  void fetch_recordings(const std::function<std::vector<base::Digest>()>& lacking,
                        const std::function<bool(const base::Digest&)>& on_arrival);

  /// For the end of a run, after which `explain` reads them.
  void await_key_notes();
  [[nodiscard]] const std::string& run() const { return caller_->run(); }

  /// Whether its process may well ask again, over the connections that are open.
  [[nodiscard]] bool is_wanted() const;

 private:
  bool await_build(Fetch& fetch, const os::Socket& client) const;
  void fetch_key_note(const base::Digest& id) const;

  CallerPtr caller_;
  os::ProcessId process_;
  remote::Fleet fleet_;
  std::atomic<base::Stopwatch> since_request_;
  std::shared_mutex fetching_note_;
  FetchAhead ahead_;
};

}  // namespace clkiln::service

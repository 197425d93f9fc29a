// Compiling many programs side by side. That takes the service's workers, since a driver compiles
// one program at a time in a process, and may crash or hang.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "core/service/client/protocol.hpp"
#include "settings/settings.hpp"

namespace clkiln::service {

/// `automatic`, within the `max_workers` setting.
inline unsigned worker_limit(const settings::Settings& settings, unsigned automatic) {
  return settings.max_workers == 0 ? automatic : std::min(automatic, settings.max_workers);
}

/// Thread-safe. Its workers end with it.
class Batch {
 public:
  /// It borrows no worker while this process has `limit` of them, in this batch and any other.
  Batch(base::Path helper, settings::Settings settings, store::Setup setup, std::size_t limit)
      : helper_(std::move(helper)),
        settings_(std::move(settings)),
        setup_(std::move(setup)),
        limit_(limit) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  /// Waits for a free worker, then for its reply. Every failure is a reply.
  Reply compile(CompileJob job);

 private:
  Reply ask(os::Socket& worker, const std::string& request) const;

  base::Path helper_;
  settings::Settings settings_;
  store::Setup setup_;
  std::size_t limit_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::size_t borrowed_ = 0;
  std::vector<os::Socket> idle_;  ///< A closed one has yet to be connected.
};

}  // namespace clkiln::service

// Compiling side by side. Drivers compile one program at a time in a process, so each worker is a
// process: `clkiln helper compile`.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/channel.hpp"
#include "base/settings.hpp"
#include "engine/orders.hpp"

namespace clkiln::engine {

/// Starts workers as orders need them, and replaces those that crash or hang. Safe inside an
/// application: they are not its children, and they end when this object or this process does.
/// Thread-safe.
class Workers {
 public:
  /// `helper` is the `clkiln` command. None is started while this process has `limit` workers, in
  /// this object and any other.
  Workers(std::string helper, base::Settings settings, std::size_t limit);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Waits for a free worker, then for its report, which takes at most the `helper_timeout`
  /// setting. All orders must have the same origin.
  Report carry_out(const Order& order);

 private:
  /// An idle worker or a new one. Nothing if other objects have all that the limit allows.
  std::optional<base::Channel> engage();
  [[nodiscard]] base::Channel start_worker() const;
  [[nodiscard]] Report converse(const base::Channel& worker, const std::string& order) const;
  void release(base::Channel worker, bool for_good);

  std::string helper_;
  base::Settings settings_;
  std::size_t limit_;

  std::mutex mutex_;
  std::condition_variable released_;
  std::vector<base::Channel> idle_;
  std::size_t busy_ = 0;
};

}  // namespace clkiln::engine

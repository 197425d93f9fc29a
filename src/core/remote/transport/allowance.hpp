#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "base/time.hpp"

namespace clkiln::remote {

/// The time that one exchange with a server may take: one timeout, and another for each MiB that
/// moves, up to ten in all; and never a whole timeout without progress. So a large entry gets
/// through a modest link, while a mute or trickling server costs one timeout. One thread reports
/// progress, and any may watch.
class Allowance {
 public:
  explicit Allowance(base::Duration timeout) : timeout_(timeout), end_(timeout) {}

  /// `bytes` have moved so far, in both directions.
  void progress(std::size_t bytes) {
    constexpr double kBytesPerTimeout = 1 << 20;
    constexpr double kMostTimeouts = 10;
    if (bytes <= moved_ || spent()) return;
    moved_ = bytes;
    const double timeouts = 1 + static_cast<double>(bytes) / kBytesPerTimeout;
    const auto earned = timeout_ * std::min(timeouts, kMostTimeouts);
    end_ = std::min(duration_cast<base::Duration>(earned), elapsed() + timeout_);
  }
  void add(std::size_t bytes) { progress(moved_ + bytes); }

  [[nodiscard]] base::Duration elapsed() const { return watch_.elapsed(); }
  [[nodiscard]] base::Duration left() const { return end_.load() - elapsed(); }
  [[nodiscard]] bool spent() const { return left() <= base::Duration::zero(); }

 private:
  base::Stopwatch watch_;
  base::Duration timeout_;
  std::size_t moved_ = 0;
  std::atomic<base::Duration> end_;
};

}  // namespace clkiln::remote

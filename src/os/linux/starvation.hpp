#pragma once

#include <cstdint>

#include "base/time.hpp"

namespace clkiln::os {

/// Tells when a process of lower priority than this one wants a core, and hardly gets one. Nobody
/// can give it back its priority, so whoever waits for it is better off doing the work.
class StarvationWatch {
 public:
  /// Call it again and again. It looks a few times a second, and says yes after two looks.
  bool is_starved(int pid);

 private:
  int pid_ = 0;
  std::uint64_t ticks_ = 0;
  base::Stopwatch since_look_;
  int starved_looks_ = 0;
};

}  // namespace clkiln::os

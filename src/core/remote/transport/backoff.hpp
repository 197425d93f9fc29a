// A time for which a remote is left alone, as all the processes that share a cache folder see it.
#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "core/store/folder.hpp"

namespace clkiln::remote {

inline constexpr base::Duration kLongestBackoff = std::chrono::minutes(10);

struct StoredBackoff {
  base::Time until;
  std::string cause;
};

/// Throws base::FormatError.
StoredBackoff decode_backoff(std::string_view bytes);

/// Thread-safe, and throws nothing for the folder.
class BackoffNote {
 public:
  struct State {
    base::Duration left{};  ///< Zero if it is over.
    std::string cause;
  };

  /// With `heeds_others` off, it gives only what was set through this object.
  BackoffNote(store::Folder folder, std::string_view name, bool heeds_others);

  [[nodiscard]] State get() const;
  /// For kLongestBackoff at most.
  void set(State state);
  /// Ends it for the other processes.
  void remove() const;

 private:
  store::Folder folder_;
  base::Path path_;
  bool heeds_others_;

  mutable std::mutex mutex_;
  State own_;  ///< What the file cannot tell this process.
  base::Stopwatch own_age_;
};

}  // namespace clkiln::remote

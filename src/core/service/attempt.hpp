// One try of a task, for each way to do one.
#pragma once

#include <stop_token>

#include "core/service/caller.hpp"

namespace clkiln::service {

struct Attempt {
  enum class End {
    kDone,
    kGivenUp,       ///< It can never be done.
    kFailedNow,     ///< The cause passes by itself, and may be over in a moment.
    kFailedAWhile,  ///< It passes too, but not while somebody waits.
    kFailedHere,    ///< It needs another process, or somebody to mend something.
  };
  End end = End::kFailedNow;
  std::string problem = "the helper could not begin it";
  bool concerns_lane = false;  ///< Others of its lane would fail alike.
  bool is_news = true;         ///< Worth an error in the journal.
};

/// Has the worker do it, unless it has failed too often. `settings` are those in force for it.
Attempt try_in_worker(const store::Task& task, store::Store& store,
                      const settings::Settings& settings, Worker& worker,
                      const std::stop_token& interruption);

/// A task names its owner's remote and signing key, but holds no credentials: those come from the
/// first of `callers` that has that remote.
Attempt try_upload(const store::Task& task, const std::vector<CallerPtr>& callers);

}  // namespace clkiln::service

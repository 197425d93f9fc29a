// What the process must not end in the middle of: builds, and the helper's work for them.
#pragma once

#include <cstdint>

#include "base/action.hpp"
#include "settings/settings.hpp"

namespace clkiln::api {

/// While one lives, the process's exit waits: it would destroy the compiler under the build.
class BuildUnderWay {
 public:
  BuildUnderWay();
  BuildUnderWay(const BuildUnderWay&) = delete;
  BuildUnderWay& operator=(const BuildUnderWay&) = delete;
  ~BuildUnderWay();

 private:
  std::uint64_t number_;
};

/// The same for a build on the calling thread. If the exit begins there, in the driver or a signal
/// handler, it waits for no build at all, since the others may need a lock of this one.
class BuildInThisThread {
 public:
  BuildInThisThread();
  BuildInThisThread(const BuildInThisThread&) = delete;
  BuildInThisThread& operator=(const BuildInThisThread&) = delete;
  ~BuildInThisThread();

 private:
  BuildUnderWay under_way_;
};

/// For a callback on one of the library's threads, so that an exit from there waits in time too.
void call_back(base::Action callback);

/// For each new cache, so that its tasks are found after it has gone.
void note_cache(const settings::Settings& settings);
/// For a build that may have left its capture to the helper, which the exit then waits for.
void note_capture();

/// See clkiln_flush. Throws Refusal.
void flush_all();

/// From then on the driver may have been torn down, and nothing of it may be released.
bool is_exiting();
/// The exit has gone on without some builds. They may never end, so nothing may wait for them.
bool has_left_builds();
/// Never releases `owner`, and leaves it where a leak checker finds it.
void keep_forever(const void* owner) noexcept;

}  // namespace clkiln::api

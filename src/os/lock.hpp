#pragma once

#include "base/time.hpp"
#include "os/file.hpp"

namespace clkiln::os {

/// Excludes other threads and other processes. It is free the moment its holder dies, and a forked
/// child does not inherit it. The file exists only while the lock is held, or after a crash.
class FileLock {
 public:
  enum class State {
    kHeld,
    kReleased,     ///< Another had it and finished.
    kBusy,         ///< Another still has it.
    kUnavailable,  ///< The file cannot be made, or its file system has no locks.
  };

  /// Takes the lock if it is free. Otherwise waits up to `patience` for its present holder, and
  /// takes it only if that one dies. Does not wait long for a holder that the system says is
  /// stopped, or whose lower priority gets it no core.
  explicit FileLock(Path path, base::Duration patience = {});
  FileLock(FileLock&& other) noexcept;
  FileLock& operator=(FileLock&&) = delete;
  ~FileLock();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool held() const { return state_ == State::kHeld; }
  /// True also where locks are unavailable: nobody is known to hold it.
  [[nodiscard]] bool may_proceed() const { return held() || state_ == State::kUnavailable; }

 private:
  void take_file(base::Duration patience) noexcept;
  State wait_for_processes(base::Duration patience);
  /// A holder that finishes removes the file; one that dies leaves it.
  [[nodiscard]] bool is_at_path() const;

  Path path_;
  File file_;
  FileInfo locked_;
  State state_ = State::kUnavailable;
  int process_ = 0;
};

/// Queues for the lock, through any number of holders, for up to `patience`.
FileLock queue_for_lock(const Path& path, base::Duration patience);

}  // namespace clkiln::os

// Locks on a range of bytes. They exclude other handles, whichever thread or process has them, and
// go when their process does.
#include "os/lock.hpp"

#include "os/patience.hpp"
#include "os/windows/calls.hpp"

namespace clkiln::os {

FileLock::FileLock(Path path, base::Duration patience) : path_(std::move(path)) {
  take_file(patience);
}

FileLock::State FileLock::wait_for_processes(base::Duration patience) {
  const Patience waiting(patience);
  do {
    OVERLAPPED start{};
    const bool taken =
        LockFileEx(as_handle(file_.native()), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY,
                   0, 1, 0, &start) != 0;
    if (!taken && GetLastError() != ERROR_LOCK_VIOLATION) {
      remove_file(path_);
      return State::kUnavailable;
    }
    if (!is_at_path()) return State::kReleased;
    if (taken) return State::kHeld;
  } while (waiting.pause());
  return State::kBusy;
}

FileLock::~FileLock() {
  if (!held()) return;
  try {
    // A deleted file may keep its name, and keep others from using it, while waiters have it open.
    if (is_at_path()) remove_file(rename_aside(path_, base::parent_of(path_)));
  } catch (const std::exception&) {
    // A file left behind is taken over by the next to want it.
  }
}

}  // namespace clkiln::os

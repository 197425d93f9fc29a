#include "os/lock.hpp"

#include "os/patience.hpp"

namespace clkiln::os {

FileLock::FileLock(FileLock&& other) noexcept
    : path_(std::move(other.path_)),
      file_(std::move(other.file_)),
      locked_(std::move(other.locked_)),
      state_(std::exchange(other.state_, State::kUnavailable)),
      process_(other.process_) {}

void FileLock::take_file(base::Duration patience) noexcept {
  try {
    file_ = create_with_folders(path_, File::Access::kUpdate);
    locked_ = file_.info();
    state_ = wait_for_processes(patience);
  } catch (const std::exception&) {  // Also out of memory: the path must be let go.
    state_ = State::kUnavailable;
  }
  if (!held()) file_ = File();
}

bool FileLock::is_at_path() const {
  const std::optional<FileInfo> present = file_info(path_);
  return present && present->id == locked_.id;
}

FileLock queue_for_lock(const Path& path, base::Duration patience) {
  const Patience waiting(patience);
  for (;;) {
    FileLock lock(path, waiting.left());
    if (lock.state() != FileLock::State::kReleased || waiting.left() <= base::Duration()) {
      return lock;
    }
  }
}

}  // namespace clkiln::os

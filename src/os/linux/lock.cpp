// POSIX record locks, because they alone die with their process even when a forked child keeps the
// descriptor. They do not exclude the holder's own threads, and closing any descriptor of the file
// drops them, so only one thread of a process at a time may have a path open.
#include "os/lock.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "base/once.hpp"
#include "base/time.hpp"
#include "os/linux/calls.hpp"
#include "os/linux/proc.hpp"
#include "os/mutex.hpp"
#include "os/patience.hpp"
#include "os/process.hpp"

namespace clkiln::os {
namespace {

using namespace std::chrono_literals;

/// Which paths the threads of this process have open.
class OpenPaths {
 public:
  static OpenPaths& instance() {
    return base::made_once([] { return OpenPaths(); });
  }

  /// 0 if the path is now the caller's; otherwise a number that names the present turn.
  std::uint64_t take(const Path& path) {
    const std::lock_guard lock(mutex_);
    if (process_ != this_pid()) turns_.clear();  // A parent's threads are not in its child.
    process_ = this_pid();
    const auto [turn, is_new] = turns_.try_emplace(path, ++last_);
    return is_new ? 0 : turn->second;
  }

  bool lasts(const Path& path, std::uint64_t turn) {
    const std::lock_guard lock(mutex_);
    const auto found = turns_.find(path);
    return found != turns_.end() && found->second == turn;
  }

  void end(const Path& path) {
    const std::lock_guard lock(mutex_);
    turns_.erase(path);
  }

 private:
  Mutex mutex_;
  std::map<Path, std::uint64_t> turns_;
  std::uint64_t last_ = 0;
  int process_ = 0;
};

struct flock whole_file() {
  struct flock request {};
  request.l_type = F_WRLCK;
  request.l_whence = SEEK_SET;
  return request;
}

struct Holder {
  bool runs = false;
  int pid = 0;  ///< Not above 0 if it is on another host, or in another container.
};

/// Nothing if locks cannot be asked about: then a refusal did not mean that another has the lock.
std::optional<Holder> holder_of(const File& file) {
  struct flock request = whole_file();
  if (uninterrupted([&] { return fcntl(file.native(), F_GETLK, &request); }) != 0) return {};
  if (request.l_type == F_UNLCK) return Holder();
  return Holder{request.l_pid <= 0 || !is_stopped(request.l_pid), request.l_pid};
}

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

/// Whether a thread of the process wants a core, at a lower priority than this one's.
bool waits_at_lower_priority(const Path& process) {
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(process / "task", gone); thread != end(thread);
       thread.increment(gone)) {
    const ProcessStatus status = status_in(thread->path());
    if (status.state == 'R' && status.niceness > getpriority(PRIO_PROCESS, 0)) return true;
  }
  return false;
}

bool StarvationWatch::is_starved(int pid) {
  using namespace std::chrono_literals;
  const bool is_same = std::exchange(pid_, pid) == pid;
  const base::Duration passed = since_look_.elapsed();
  if (pid <= 0 || (is_same && passed < 150ms)) return false;
  since_look_ = {};
  const Path process = Path("/proc") / std::to_string(pid);
  const std::uint64_t ticks = status_in(process).ticks;
  const base::Duration used = base::Duration(1s) / sysconf(_SC_CLK_TCK) *
                              static_cast<std::int64_t>(ticks - std::min(ticks, ticks_));
  ticks_ = ticks;
  const bool is_starved_now = is_same && used < passed / 3 && waits_at_lower_priority(process);
  starved_looks_ = is_starved_now ? starved_looks_ + 1 : 0;
  return starved_looks_ >= 2;
}

}  // namespace

FileLock::FileLock(Path path, base::Duration patience)
    : path_(std::move(path)), process_(this_pid()) {
  OpenPaths& turns = OpenPaths::instance();
  if (const std::uint64_t turn = turns.take(path_)) {
    const Patience waiting(patience);
    while (turns.lasts(path_, turn) && waiting.pause()) continue;
    state_ = turns.lasts(path_, turn) ? State::kBusy : State::kReleased;
    return;
  }
  take_file(patience);
  if (!held()) turns.end(path_);
}

FileLock::State FileLock::wait_for_processes(base::Duration patience) {
  constexpr base::Duration kLongestStop =
      1s;  // A tracer stops its process all the time, but briefly.
  const Patience waiting(patience);
  base::Stopwatch stopped;
  StarvationWatch starvation;
  do {
    struct flock request = whole_file();
    const bool taken = fcntl(file_.native(), F_SETLK, &request) == 0;
    const bool refused = !taken && (errno == EAGAIN || errno == EACCES || errno == EINTR);
    const std::optional<Holder> holder = refused ? holder_of(file_) : std::nullopt;
    if (!taken && !holder) {
      remove_file(path_);
      return State::kUnavailable;
    }
    if (!is_at_path()) return State::kReleased;
    if (taken) return State::kHeld;
    if (holder->runs) stopped = base::Stopwatch();
    if (waiting.left() > 0s && starvation.is_starved(holder->pid)) break;
  } while (stopped.elapsed() < kLongestStop && waiting.pause());
  return State::kBusy;
}

FileLock::~FileLock() {
  if (!held() || process_ != this_pid()) return;
  const auto is_locked_file = [&](const struct stat& status) {
    return FileInfo::Id(status.st_dev, status.st_ino) == locked_.id;
  };
  struct stat status {};
  // The application may have closed the descriptor and reused its number.
  if (fstat(static_cast<int>(file_.native()), &status) == 0 ? !is_locked_file(status)
                                                            : errno == EBADF) {
    file_.abandon();
  } else if (stat(path_.c_str(), &status) == 0 && is_locked_file(status)) {
    remove_file(path_);  // One that is left behind is taken over by the next to want it.
  }
  file_ = File();
  OpenPaths::instance().end(path_);
}

}  // namespace clkiln::os

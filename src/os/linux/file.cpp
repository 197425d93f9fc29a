#include "os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <memory>

#include "os/host.hpp"
#include "os/linux/calls.hpp"

namespace clkiln::os {
namespace {

bool means_absent(int error) {
  return error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG;
}

FileInfo to_info(const struct stat& status) {
  FileInfo info;
  if (S_ISREG(status.st_mode)) info.type = FileInfo::Type::kFile;
  if (S_ISDIR(status.st_mode)) info.type = FileInfo::Type::kFolder;
  info.size = status.st_size;
  const auto time_of = [](const timespec& time) {
    return base::Time(std::chrono::seconds(time.tv_sec) + base::Duration(time.tv_nsec));
  };
  info.modified = time_of(status.st_mtim);
  info.changed = time_of(status.st_ctim);
  info.id = {status.st_dev, status.st_ino};
  info.trusted = (status.st_uid == 0 || status.st_uid == geteuid()) &&
                 (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  info.anyone_reads = (status.st_mode & S_IROTH) != 0;
  info.anyone_writes = (status.st_mode & S_IWOTH) != 0;
  return info;
}

int open_flags(File::Access access) {
  switch (access) {
    case File::Access::kRead:
      return O_RDONLY;
    case File::Access::kUpdate:
      return O_RDWR | O_CREAT | O_NOFOLLOW;
    case File::Access::kAppend:
      return O_WRONLY | O_CREAT | O_APPEND;
    case File::Access::kAppendHere:
      return O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW;
    case File::Access::kCreate:
      break;
  }
  return O_WRONLY | O_CREAT | O_EXCL;
}

/// Holds back the signals that a write can raise, at a closed pipe or past RLIMIT_FSIZE, and
/// discards one that it did raise.
class QuietWrite {
 public:
  QuietWrite() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &mask_);
  }
  QuietWrite(const QuietWrite&) = delete;
  QuietWrite& operator=(const QuietWrite&) = delete;
  ~QuietWrite() { pthread_sigmask(SIG_SETMASK, &mask_, nullptr); }

  /// `write(data, size)` is the system call. Returns 0, or the error.
  template <class Write>
  int all(std::string_view bytes, Write write) const {
    while (!bytes.empty()) {
      const ssize_t written = uninterrupted([&] { return write(bytes.data(), bytes.size()); });
      if (written <= 0) return discard_signal(written == 0 ? EIO : errno);
      bytes.remove_prefix(written);
    }
    return 0;
  }

 private:
  static int discard_signal(int error) {
    if (error != EPIPE && error != EFBIG) return error;
    sigset_t raised;
    sigemptyset(&raised);
    sigaddset(&raised, error == EPIPE ? SIGPIPE : SIGXFSZ);
    const timespec at_once{};
    sigtimedwait(&raised, nullptr, &at_once);
    return error;
  }

  sigset_t mask_{};
};

int write_all(int descriptor, std::string_view bytes) {
  return QuietWrite().all(
      bytes, [&](const char* data, std::size_t size) { return ::write(descriptor, data, size); });
}

// The first takes a newer system call, which a sandbox may deny. The second ignores capabilities.
bool has_access(const Path& path, int mode) {
  return faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0 ||
         (getuid() == geteuid() && getgid() == getegid() && access(path.c_str(), mode) == 0);
}

mode_t mode_for(Readers readers) {
  if (readers == Readers::kOwner) return 0700;
  return readers == Readers::kAll ? 0755 : 0777;
}

}  // namespace

File::~File() {
  if (native_ >= 0) ::close(native_);
}

File File::open(const Path& path, Access access, Readers readers) {
  const int flags = open_flags(access) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  const mode_t mode = mode_for(readers) & 0666;
  File file;
  file.path_ = path;
  file.native_ = above_streams(uninterrupted([&] { return ::open(path.c_str(), flags, mode); }));
  if (!file && !means_absent(errno)) fail("open", path);
  return file;
}

void File::close() {
  if (::close(abandon()) != 0 && errno != EINTR) fail("write", path_);
}

FileInfo File::info() const {
  struct stat status {};
  if (fstat(native_, &status) != 0) fail("examine", path_);
  return to_info(status);
}

std::size_t File::read_some(std::uint64_t offset, char* into, std::size_t size) const {
  const ssize_t count =
      uninterrupted([&] { return pread(native_, into, size, static_cast<off_t>(offset)); });
  if (count < 0) fail("read", path_);
  return count;
}

void File::write(std::string_view bytes) const {
  if (const int error = write_all(native_, bytes)) fail("write", path_, error);
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  const int error = QuietWrite().all(bytes, [&](const char* data, std::size_t size) {
    return pwrite(native_, data, size, static_cast<off_t>(offset) + (data - bytes.data()));
  });
  if (error != 0) fail("write", path_, error);
}

void File::touch() const noexcept {
  // The kernel's own "now" is a clock tick coarse, which would tie files that were used in turn.
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  const std::array<timespec, 2> times = {time, time};
  futimens(native_, times.data());
}

std::optional<FileInfo> file_info(const Path& path) {
  struct stat status {};
  if (uninterrupted([&] { return stat(path.c_str(), &status); }) == 0) return to_info(status);
  if (means_absent(errno)) return std::nullopt;
  fail("examine", path);
}

bool remove_file(const Path& path) noexcept {
  return unlink(path.c_str()) == 0;
}

void rename_file(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail("write", to);
}

void remove_tree(const Path& path) {
  constexpr int kOpenFolders = 8;
  const auto remove_one = [](const char* name, const struct stat*, int, FTW*) {
    static_cast<void>(std::remove(name));
    return 0;
  };
  nftw(path.c_str(), remove_one, kOpenFolders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void make_folders(const Path& path, Readers readers) {
  const mode_t mode = mode_for(readers);
  if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return;
  const int error = errno;
  const Path parent = base::parent_of(path);
  if (error != ENOENT || parent == path) fail("create", path, error);
  make_folders(parent, readers);
  if (mkdir(path.c_str(), mode) != 0 && errno != EEXIST) fail("create", path);
}

void make_symlink(const Path& path, const Path& target) {
  if (symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST) fail("create", path);
}

std::vector<std::string> list_folder(const Path& path) {
  const auto close_folder = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close_folder)> folder(opendir(path.c_str()), close_folder);
  if (!folder && means_absent(errno)) return {};
  if (!folder) fail("list", path);
  std::vector<std::string> names;
  for (const dirent* item = nullptr; errno = 0, (item = readdir(folder.get())) != nullptr;) {
    const std::string_view name = item->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0 && !means_absent(errno)) fail("list", path);
  return names;
}

std::optional<std::uint64_t> free_files(const Path& path) {
  struct statvfs status {};
  if (statvfs(path.c_str(), &status) != 0 || status.f_files == 0) return std::nullopt;
  return status.f_favail;
}

std::optional<base::Time> creation_time(const Path& path) {
  struct statx status {};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &status) != 0 ||
      (status.stx_mask & STATX_BTIME) == 0)
    return std::nullopt;
  return base::Time(std::chrono::seconds(status.stx_btime.tv_sec) +
                    base::Duration(status.stx_btime.tv_nsec));
}

std::string other_owner(const Path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || status.st_uid == geteuid()) return "";
  return status.st_uid == 0 ? "root" : "user " + std::to_string(status.st_uid);
}

bool can_write(const Path& path) {
  return has_access(path, W_OK);
}

bool can_execute(const Path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && has_access(path, X_OK);
}

bool can_hold_code(const Path& path) {
  struct statvfs status {};
  return statvfs(path.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) == 0;
}

bool changes_user(const Path& program) {
  struct stat status {};
  return stat(program.c_str(), &status) == 0 &&
         (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
          ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()));
}

bool Error::means_no_room() const {
  return code_.value() == ENOSPC || code_.value() == EDQUOT;
}

void write_to_stderr(std::string_view bytes) noexcept {
  write_all(STDERR_FILENO, bytes);
}

}  // namespace clkiln::os

#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <memory>

#include "base/digest.hpp"
#include "base/heap.hpp"
#include "base/path.hpp"
#include "base/system_error.hpp"

namespace clkiln::base {
namespace {

constexpr mode_t kPrivateFile = 0600;
constexpr mode_t kPrivateFolder = 0700;

bool means_absent(int error) {
  return error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG;
}

FileInfo to_info(const struct stat& status) {
  FileInfo info;
  if (S_ISREG(status.st_mode)) info.type = FileInfo::Type::kFile;
  if (S_ISDIR(status.st_mode)) info.type = FileInfo::Type::kFolder;
  info.size = status.st_size;
  info.modified =
      Time(std::chrono::seconds(status.st_mtim.tv_sec) + Duration(status.st_mtim.tv_nsec));
  info.id = {status.st_dev, status.st_ino};
  info.owner = status.st_uid;
  info.permissions = status.st_mode & 07777U;
  return info;
}

int open_flags(File::Access access) {
  switch (access) {
    case File::Access::kRead:
      return O_RDONLY;
    case File::Access::kUpdate:
      return O_RDWR | O_CREAT;
    case File::Access::kAppend:
      return O_WRONLY | O_CREAT | O_APPEND;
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

}  // namespace

bool FileInfo::trusted() const {
  return (owner == geteuid() || owner == 0) && (permissions & (S_IWGRP | S_IWOTH)) == 0;
}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::open(const std::string& path, Access access) {
  const int flags = open_flags(access) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  File file(uninterrupted([&] { return ::open(path.c_str(), flags, kPrivateFile); }));
  if (!file && means_absent(errno)) return file;
  // An application that closed a standard stream may still write to its number.
  if (file && file.descriptor_ <= STDERR_FILENO) {
    file = File(fcntl(file.descriptor_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  }
  if (!file) fail("open", path);
  file.path_ = path;
  return file;
}

FileInfo File::info() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail("examine", path_);
  return to_info(status);
}

std::string File::read_at(std::uint64_t offset, std::size_t size) const {
  std::string bytes = string_with_room(size);
  bytes.resize(size);
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = uninterrupted([&] {
      return pread(descriptor_, bytes.data() + done, size - done,
                   static_cast<off_t>(offset + done));
    });
    if (count < 0) fail("read", path_);
    if (count == 0) break;
    done += count;
  }
  bytes.resize(done);
  return bytes;
}

std::string File::read_all(std::size_t limit) const {
  const FileInfo status = info();
  if (status.type == FileInfo::Type::kFolder) fail("read", path_, EISDIR);
  if (status.type != FileInfo::Type::kFile) fail("read", path_ + ", which is no file", EINVAL);
  if (status.size > limit) fail("read", path_, EFBIG);
  std::size_t asked = status.size + 1;
  std::string bytes = read_at(0, asked);
  while (bytes.size() == asked) {  // It grows, or has no size, as in /proc.
    if (bytes.size() > limit) fail("read", path_, EFBIG);
    const std::size_t more = std::max<std::size_t>(asked, 4096);
    bytes += read_at(asked, more);
    asked += more;
  }
  if (bytes.size() > limit) fail("read", path_, EFBIG);
  return bytes;
}

void File::write(std::string_view bytes) const {
  if (const int error = write_all(descriptor_, bytes)) fail("write", path_, error);
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  const int error = QuietWrite().all(bytes, [&](const char* data, std::size_t size) {
    return pwrite(descriptor_, data, size, static_cast<off_t>(offset) + (data - bytes.data()));
  });
  if (error != 0) fail("write", path_, error);
}

void File::touch() const noexcept {
  // The kernel's own "now" is a clock tick coarse, which would tie files that were used in turn.
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  const std::array<timespec, 2> times = {time, time};
  futimens(descriptor_, times.data());
}

std::optional<FileInfo> file_info(const std::string& path) {
  struct stat status {};
  if (uninterrupted([&] { return stat(path.c_str(), &status); }) == 0) return to_info(status);
  if (means_absent(errno)) return std::nullopt;
  fail("examine", path);
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const File file = File::open(path, File::Access::kRead);
  if (!file) return std::nullopt;
  return file.read_all(limit);
}

File create_with_folders(const std::string& path, File::Access access) {
  File file = File::open(path, access);
  if (file) return file;
  make_folders(parent_of(path));
  file = File::open(path, access);
  if (!file) fail("create", path);
  return file;
}

void write_file(const std::string& path, std::string_view bytes,
                const std::string& scratch_folder) {
  const std::string temporary = join_path(scratch_folder, unique_id() + ".tmp");
  try {
    File file = create_with_folders(temporary, File::Access::kCreate);
    file.write(bytes);
    file.touch();
    // A network file system reports a failed write only now.
    if (close(file.release()) != 0 && errno != EINTR) fail("write", path);
    if (std::rename(temporary.c_str(), path.c_str()) == 0) return;
    make_folders(parent_of(path));
    rename_file(temporary, path);
  } catch (...) {
    remove_file(temporary);
    throw;
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  write_file(path, bytes, parent_of(path));
}

bool remove_file(const std::string& path) noexcept {
  return unlink(path.c_str()) == 0;
}

void rename_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail("write", to);
}

void remove_tree(const std::string& path) {
  constexpr int kOpenFolders = 8;
  const auto remove_one = [](const char* name, const struct stat*, int, FTW*) {
    static_cast<void>(std::remove(name));
    return 0;
  };
  nftw(path.c_str(), remove_one, kOpenFolders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void make_folders(const std::string& path) {
  if (mkdir(path.c_str(), kPrivateFolder) == 0 || errno == EEXIST) return;
  const int error = errno;
  const std::string parent = parent_of(path);
  if (error != ENOENT || parent == path) fail("create", path, error);
  make_folders(parent);
  if (mkdir(path.c_str(), kPrivateFolder) != 0 && errno != EEXIST) fail("create", path);
}

void make_link(const std::string& path, const std::string& target) {
  if (symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST) fail("create", path);
}

std::vector<std::string> list_folder(const std::string& path) {
  const auto close_folder = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close_folder)> folder(opendir(path.c_str()), close_folder);
  if (!folder && means_absent(errno)) return {};
  if (!folder) fail("list", path);
  std::vector<std::string> names;
  while (const dirent* item = readdir(folder.get())) {
    const std::string_view name = item->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

bool can_write(const std::string& path) {
  return faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0;
}

bool can_execute(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0;
}

bool can_hold_code(const std::string& path) {
  struct statvfs status {};
  return statvfs(path.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) == 0;
}

void write_to_stream(int descriptor, std::string_view bytes) noexcept {
  write_all(descriptor, bytes);
}

bool is_terminal(int descriptor) {
  return isatty(descriptor) != 0;
}

ScratchFolder::ScratchFolder(const std::string& parent)
    : path_(join_path(parent, unique_id() + ".tmp")) {
  make_folders(path_);
}

ScratchFolder::~ScratchFolder() {
  remove_tree(path_);
}

}  // namespace clkiln::base

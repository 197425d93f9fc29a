// Files and folders. Failures are os::Error, with the path in the message, unless a function says
// otherwise.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/path.hpp"
#include "base/time.hpp"
#include "os/error.hpp"

namespace clkiln::os {

using base::Path;

struct FileInfo {
  enum class Type { kFile, kFolder, kOther };
  using Id = std::pair<std::uint64_t, std::uint64_t>;

  Type type = Type::kOther;
  std::uint64_t size = 0;
  base::Time modified;
  base::Time changed;    ///< Any write moves it, and no program can set it back.
  Id id;                 ///< The same for all the paths that lead to one file.
  bool trusted = false;  ///< Nobody but this user and the administrator can change it.
  bool anyone_reads = false;
  bool anyone_writes = false;
};

/// Who may read what is created.
enum class Readers {
  kOwner,
  kAll,    ///< As far as the user's mask allows. Only the owner may change it, in any folder.
  kUsual,  ///< The user's defaults and the folder decide that, and who may change it.
};

/// An open file. No other program inherits it, and it never takes the place of a standard stream.
class File {
 public:
  enum class Access {
    kRead,        ///< Never blocks, even on a pipe.
    kUpdate,      ///< Read and write; creates. Refuses a symlink.
    kAppend,      ///< Creates.
    kAppendHere,  ///< The same, but refuses a symlink.
    kCreate,      ///< Write; fails if the file exists.
  };

  File() = default;
  File(File&& other) noexcept : native_(other.abandon()), path_(std::move(other.path_)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  /// Gives a closed File if the path, or for a new file its folder, does not exist.
  static File open(const Path& path, Access access, Readers readers = Readers::kOwner);

  explicit operator bool() const { return native_ >= 0; }
  [[nodiscard]] Native native() const { return native_; }
  /// Lets go of it without closing it.
  Native abandon() { return std::exchange(native_, -1); }
  /// Unlike the destructor it reports a failure, as a network file system may only now.
  void close();

  [[nodiscard]] FileInfo info() const;
  /// Up to `size` bytes; fewer only at the end of the file.
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t size) const;
  /// All of a regular file. Throws for any other kind, and past `limit`.
  [[nodiscard]] std::string read_all(std::size_t limit) const { return read_all(limit, info()); }
  [[nodiscard]] std::string read_all(std::size_t limit, const FileInfo& status) const;
  void write(std::string_view bytes) const;
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  /// Sets the modification time to now, where that is allowed.
  void touch() const noexcept;

 private:
  friend class NewFile;

  /// One call of the system. Gives how many bytes came; none at the end of the file.
  std::size_t read_some(std::uint64_t offset, char* into, std::size_t size) const;

  Native native_ = -1;
  Path path_;
};

/// Follows symlinks. Nothing if the path does not exist.
std::optional<FileInfo> file_info(const Path& path);
/// The names in a folder, in no order; none if it does not exist.
std::vector<std::string> list_folder(const Path& path);
void make_folders(const Path& path, Readers readers = Readers::kOwner);
/// Does nothing if something is at `path` already.
void make_symlink(const Path& path, const Path& target);
/// Replaces `to` in one step. On Windows, if it is open, it is missing for a moment in between.
void rename_file(const Path& from, const Path& to);
/// Whether a file was removed.
bool remove_file(const Path& path) noexcept;
/// Follows no symlinks, and leaves what it cannot remove.
void remove_tree(const Path& path);

/// With symlinks resolved; the path as given if it does not exist.
Path real_path(const Path& path);
/// What this user can still write to the file system of `path`. Nothing if that does not tell.
std::optional<std::uint64_t> free_bytes(const Path& path);
/// The same in files, where it has room for only so many.
std::optional<std::uint64_t> free_files(const Path& path);
/// Nothing if the file system does not tell.
std::optional<base::Time> creation_time(const Path& path);
/// "root" or "user 1001". Empty if it is this user's, or that is not known.
std::string other_owner(const Path& path);
bool is_symbolic_link(const Path& path);
/// What a symlink leads to, which may be another.
Path link_target(const Path& path);

bool can_write(const Path& path);
bool can_execute(const Path& path);
/// False for a path that does not exist, or whose file system forbids running code.
bool can_hold_code(const Path& path);
/// Whether the program runs with another user's or group's rights.
bool changes_user(const Path& program);

// The rest is made of the above and of std::filesystem, and is the same on every system.

/// Empty if the folder has been deleted.
Path working_folder();
void set_working_folder(const Path& path);
/// The same, but gives whether it could.
bool try_working_folder(const Path& path);
void remove_folder_if_empty(const Path& path);

/// Opens with an access that creates, and makes the file's folders if they are missing.
File create_with_folders(const Path& path, File::Access access, Readers readers = Readers::kOwner);
/// Nothing if the path does not exist.
std::optional<std::string> read_file(const Path& path, std::size_t limit);
/// Empty if it is missing, cannot be read, or is past `limit`.
std::string read_if_readable(const Path& path, std::size_t limit = 1 << 16);

/// A file that takes the place of `path` whole, at `commit`, or not at all. Creates missing
/// folders.
class NewFile {
 public:
  /// Until then it is a uniquely named "*.tmp" in `scratch`, a folder on the same file system.
  NewFile(Path path, const Path& scratch, Readers readers);
  /// For the user to pass on: it waits in its own folder, and replaces only a regular file.
  explicit NewFile(const Path& path, Readers readers = Readers::kUsual);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  void write(std::string_view bytes) const { file_.write(bytes); }
  void commit();

 private:
  Path path_;
  Path temporary_;
  Readers readers_;
  File file_;
};

/// A private NewFile in one call. `scratch` is by default the file's own folder.
void write_file(const Path& path, std::string_view bytes, const Path& scratch = {});

/// Removes a path, with all in it, when this object goes. An empty path is left alone.
class TreeRemoval {
 public:
  explicit TreeRemoval(Path path) : path_(std::move(path)) {}
  TreeRemoval(const TreeRemoval&) = delete;
  TreeRemoval& operator=(const TreeRemoval&) = delete;
  ~TreeRemoval() {
    if (!path_.empty()) remove_tree(path_);
  }

  [[nodiscard]] const Path& path() const { return path_; }
  /// Leaves it in place after all.
  void keep() { path_.clear(); }

 private:
  Path path_;
};

/// A new folder that goes in that way.
class ScratchFolder : public TreeRemoval {
 public:
  /// Makes a uniquely named "*.tmp" in `parent`.
  explicit ScratchFolder(const Path& parent);
};

}  // namespace clkiln::os

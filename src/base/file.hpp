// Files and folders. Failures are std::system_error, with the path in the message, unless a
// function says otherwise. What is created is private to the user.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.hpp"

namespace clkiln::base {

struct FileInfo {
  enum class Type { kFile, kFolder, kOther };
  Type type = Type::kOther;
  std::uint64_t size = 0;
  Time modified;
  std::pair<std::uint64_t, std::uint64_t> id;  ///< Device and inode.
  std::uint32_t owner = 0;
  std::uint32_t permissions = 0;

  /// Whether nobody but this user and root can change it.
  [[nodiscard]] bool trusted() const;
};

/// Owns a descriptor. Those that it opens close on exec and are never 0, 1 or 2.
class File {
 public:
  enum class Access {
    kRead,    ///< Never blocks, even on a pipe.
    kUpdate,  ///< Read and write; creates.
    kAppend,  ///< Creates.
    kCreate,  ///< Write; fails if the file exists.
  };

  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(other.release()), path_(std::move(other.path_)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  /// Gives a closed File if the path, or for a new file its folder, does not exist.
  static File open(const std::string& path, Access access);

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// Gives up the descriptor without closing it.
  int release() { return std::exchange(descriptor_, -1); }

  [[nodiscard]] FileInfo info() const;
  /// Up to `size` bytes; fewer only at the end of the file.
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t size) const;
  /// All of a regular file. Throws for any other kind, and past `limit`.
  [[nodiscard]] std::string read_all(std::size_t limit) const;
  void write(std::string_view bytes) const;
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  /// Sets the modification time to now, where that is allowed.
  void touch() const noexcept;

 private:
  int descriptor_ = -1;
  std::string path_;
};

/// Opens with an access that creates, and makes the file's folders if they are missing.
File create_with_folders(const std::string& path, File::Access access);

/// Follows links. Nothing if the path does not exist.
std::optional<FileInfo> file_info(const std::string& path);
/// Nothing if the path does not exist.
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

/// Readers see the old file or the new one, never a part. The bytes go first to a uniquely named
/// "*.tmp" in `scratch_folder`, which must be on the same file system. Creates missing folders.
void write_file(const std::string& path, std::string_view bytes, const std::string& scratch_folder);
/// The same, by way of the file's own folder.
void write_file(const std::string& path, std::string_view bytes);

/// Whether a file was removed. Never throws.
bool remove_file(const std::string& path) noexcept;
void rename_file(const std::string& from, const std::string& to);
/// Follows no links. Never throws for what it cannot remove.
void remove_tree(const std::string& path);
void make_folders(const std::string& path);
/// A symbolic link. Does nothing if something is at `path` already.
void make_link(const std::string& path, const std::string& target);
/// The names in a folder, in no order; none if it does not exist.
std::vector<std::string> list_folder(const std::string& path);
bool can_write(const std::string& path);
bool can_execute(const std::string& path);
/// False for a path that does not exist, or whose file system is mounted noexec.
bool can_hold_code(const std::string& path);

/// Writes to descriptor 1 or 2, and raises no signal whatever that leads to.
void write_to_stream(int descriptor, std::string_view bytes) noexcept;

bool is_terminal(int descriptor);

/// A new folder that goes, with all in it, when this object does.
class ScratchFolder {
 public:
  /// Makes a uniquely named "*.tmp" in `parent`.
  explicit ScratchFolder(const std::string& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace clkiln::base

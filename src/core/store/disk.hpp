// The disk tier: files named by a digest, spread over 256 shards, within a size limit.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "core/store/entry.hpp"
#include "core/store/folder.hpp"

namespace clkiln::store {

/// The kinds of file that the tier holds. All count towards its size and are evicted alike.
enum class Item {
  kEntry,
  kRecording,
  kRefusal,   ///< Notes that the driver refused a key's binary.
  kAttempts,  ///< Counts the attempts to add machine code to a key's entry.
  kFailures,  ///< Counts how often a task has crashed or hung its worker.
  kSupplement,
  kQueryTime,  ///< Only earlier releases write it. It is listed so that it goes in time.
  kOrder,
  kSeenFiles,  ///< Checksums of the files that a compiler was seen to write into its own cache.
  kUse,        ///< When a run last made or used a recording.
  kKeyNote,
  kUnused,      ///< The entry was fetched ahead, and no build has taken it yet.
  kBuiltInRun,  ///< What the latest run has built since a compiler's own cache was empty.
  kScan,        ///< What the scan of a large program has found.
};

struct Stored {
  Item item = Item::kEntry;
  base::Digest key{};
  std::uint64_t size = 0;
  base::Time last_used;
};

struct Removed {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;  ///< Of items of every kind.
};

/// An entry, or why it could not be read; neither if there is none.
struct EntryOrProblem {
  EntryPtr entry;
  std::string problem;
  bool is_damaged = false;  ///< The problem is in its bytes, and will not pass.
};

/// Any number of threads and processes may share one. Failures are os::Error.
class Disk {
 public:
  /// A `max_size` of 0 is no limit.
  Disk(Folder folder, std::uint64_t max_size) : folder_(std::move(folder)), max_size_(max_size) {}

  [[nodiscard]] const Folder& folder() const { return folder_; }
  [[nodiscard]] base::Path path_of(Item item, const base::Digest& key) const;

  /// Whether reading an item counts as using it, which puts off its eviction.
  enum class Use { kNo, kYes };

  /// Throws base::FormatError for a file that others can write, or that is past kMaxEntrySize.
  [[nodiscard]] std::optional<std::string> read(Item item, const base::Digest& key, Use use) const;
  /// As a read with Use::kYes does.
  void note_use(Item item, const base::Digest& key) const;
  [[nodiscard]] bool contains(Item item, const base::Digest& key) const;
  /// Evicts to make room, by looking at a bounded sample of the cache. Throws base::TooLarge
  /// for an item that is larger than the whole cache may be.
  void write(Item item, const base::Digest& key, std::string_view bytes) const;
  /// Calls `write`, for `size` bytes in the cache folder. If the file system is full, evicts
  /// anything but `key` and calls it once more.
  void write_with_room(const base::Digest& key, std::uint64_t size,
                       const std::function<void()>& write) const;
  /// Whether it was removed. Never throws for the file system.
  bool remove(Item item, const base::Digest& key) const;

  /// With its supplement, if that is whole. Null if there is none. Throws base::FormatError for a
  /// damaged one.
  [[nodiscard]] EntryPtr read_entry(const base::Digest& key, Use use) const;
  /// The same, for those who go on without it.
  [[nodiscard]] EntryOrProblem find_entry(const base::Digest& key, Use use = Use::kNo) const;
  void write_entry(const Entry& entry) const;
  void write_supplement(const Supplement& supplement) const;

  // These scan the whole cache: they are for commands, never for a build.

  [[nodiscard]] std::vector<Stored> list() const;
  /// Removes what was last used before `used_before`, then the least recently used until at most
  /// `size` bytes are left.
  Removed prune(std::uint64_t size, base::Time used_before = {}) const;

 private:
  [[nodiscard]] std::vector<Stored> list_shard(std::size_t shard) const;
  /// `max_size`, or less where the file system would fill first.
  [[nodiscard]] std::uint64_t limit_for(std::uint64_t used) const;
  void evict(const base::Digest& newest, std::uint64_t limit) const;
  /// Where the file system can hold only a few more files.
  void keep_files_free(const base::Digest& newest) const;

  Folder folder_;
  std::uint64_t max_size_;
};

}  // namespace clkiln::store

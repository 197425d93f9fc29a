// The memory and disk tiers, as a build uses them.
#pragma once

#include <functional>

#include "core/store/candidates.hpp"
#include "core/store/disk.hpp"
#include "core/store/event_log.hpp"
#include "core/store/lru.hpp"
#include "core/store/miss.hpp"

namespace clkiln::store {

struct Found {
  EntryPtr entry;  ///< Null on a miss.
  Tier tier = Tier::kNone;
  Miss miss;
};

/// Thread-safe. A fault of a tier is recorded as an error and goes no further.
class LocalCache {
 public:
  /// `memory_size` bounds the compressed bytes of the entries that are kept in memory.
  LocalCache(Disk disk, settings::Mode mode, const EventLog& log, std::size_t memory_size)
      : disk_(std::move(disk)), mode_(mode), log_(log), memory_(memory_size) {}

  [[nodiscard]] const Disk& disk() const { return disk_; }
  /// Whether both the mode and the folder allow new entries on disk.
  [[nodiscard]] bool writable() const;

  /// Memory, then disk. Removes a damaged entry.
  Found find(const base::Digest& key, Disk::Use use = Disk::Use::kYes);
  /// Where `put` would put it.
  [[nodiscard]] CandidatePlace place_for(const Entry& entry);
  /// Memory and disk. Gives a candidate the key of its place. Returns whether it reached the disk.
  bool put(EntryPtr& entry);
  /// Changes the supplement of `entry` under a lock, so that two changes do not undo each other.
  /// `change` gets the present one or an empty one, and returns whether it did anything. Gives the
  /// entry with its new supplement if that reached the disk. Throws base::Error.
  EntryPtr supplement(const Entry& entry, const std::function<bool(Supplement&)>& change);
  void clear_memory() { memory_.clear(); }

  /// The driver would not load this key's entry: drops it and counts the refusal. One that was
  /// `created` before the last refusal does not count again, since many processes may meet the same
  /// stale entry.
  void refuse(const base::Digest& key, base::Time created = base::Time::max());
  /// How often that has happened in the last week. The second time, the key is given up.
  [[nodiscard]] std::size_t refusals(const base::Digest& key) const {
    return count(Item::kRefusal, key);
  }
  [[nodiscard]] bool gave_up(const base::Digest& key) const { return refusals(key) >= 2; }

  /// Counts an attempt to add machine code to an old entry, unless it has had its two for the week.
  bool take_attempt(const base::Digest& key);

  /// How often a task has crashed or hung its worker in the last week.
  [[nodiscard]] std::size_t failures(const base::Digest& task) const {
    return count(Item::kFailures, task);
  }
  void count_failure(const base::Digest& task) {
    count_up(Item::kFailures, task, base::Time::max());
  }

 private:
  void remember(const EntryPtr& entry);
  [[nodiscard]] std::size_t count(Item item, const base::Digest& key) const;
  void count_up(Item item, const base::Digest& key, base::Time unless_counted_after);

  Disk disk_;
  settings::Mode mode_;
  const EventLog& log_;
  Lru<base::Digest, EntryPtr, base::DigestHash> memory_;
};

}  // namespace clkiln::store

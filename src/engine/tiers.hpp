// Where entries are found and kept, and the record of what happened.
#pragma once

#include <string>

#include "base/settings.hpp"
#include "store/disk.hpp"
#include "store/journal.hpp"
#include "store/lru.hpp"
#include "store/queue.hpp"

namespace clkiln::engine {

struct Found {
  store::EntryPtr entry;  ///< Null on a miss.
  store::Tier tier = store::Tier::kNone;
  /// What is known about a miss: one of store::misses, and the particulars.
  std::string reason;
  std::string detail;
};

/// Thread-safe. A fault of a tier is recorded as an error and goes no further.
class Tiers {
 public:
  /// `memory_size` bounds the compressed bytes of the entries that are kept in memory.
  Tiers(base::Settings settings, std::size_t memory_size);

  [[nodiscard]] const base::Settings& settings() const { return settings_; }
  [[nodiscard]] const store::Folder& folder() const { return disk_.folder(); }
  [[nodiscard]] const store::Disk& disk() const { return disk_; }
  [[nodiscard]] store::Queue queue() const { return store::Queue(folder(), settings_.max_size); }
  /// Whether both the mode and the folder allow new entries on disk.
  [[nodiscard]] bool stores() const;

  /// Memory, then disk. Removes a damaged entry.
  Found find(const base::Digest& key);
  /// Memory and disk, and the remotes if it was compiled here. Returns whether it reached the disk.
  bool keep(const store::EntryPtr& entry);
  void clear_memory() { memory_.clear(); }

  /// The driver would not load this key's entry: drops it and counts the refusal. One that was
  /// `created` before the last refusal does not count again: a whole crowd may meet the same stale
  /// entry.
  void refuse(const base::Digest& key, base::Time created = base::Time::max());
  /// How often that has happened in the last week. The second time, the key is given up.
  [[nodiscard]] std::size_t refusals(const base::Digest& key) const;
  [[nodiscard]] bool gave_up(const base::Digest& key) const { return refusals(key) >= 2; }

  /// Fills in the time and the application, and the run unless it is set.
  void record(store::Event event) const noexcept;
  void record_error(std::string_view message, const base::Digest& key = {}) const noexcept;

 private:
  void remember(const store::EntryPtr& entry);

  base::Settings settings_;
  store::Disk disk_;
  store::Lru<base::Digest, store::EntryPtr, base::DigestHash> memory_;
};

}  // namespace clkiln::engine

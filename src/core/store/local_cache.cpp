#include "core/store/local_cache.hpp"

#include <memory>
#include <optional>
#include <string>

#include "os/lock.hpp"

namespace clkiln::store {

bool LocalCache::writable() const {
  return writes_entries(mode_) && disk_.folder().writable();
}

Found LocalCache::find(const base::Digest& key, Disk::Use use) {
  if (auto entry = memory_.find(key)) return {*std::move(entry), Tier::kMemory};
  if (mode_ == settings::Mode::kRecache) return {.miss = {MissReason::kRecache}};
  auto [entry, problem, is_damaged] = disk_.find_entry(key, writable() ? use : Disk::Use::kNo);
  if (entry) {
    remember(entry);
    return {std::move(entry), Tier::kDisk};
  }
  if (is_damaged) {
    log_.record_error("the entry is damaged: " + problem, key);
    if (writable()) disk_.remove(Item::kEntry, key);
    return {.miss = {MissReason::kDamaged, problem}};
  }
  if (!problem.empty()) log_.record_error(problem, key);
  return {};
}

CandidatePlace LocalCache::place_for(const Entry& entry) {
  return store::place_for(entry, [&](const base::Digest& key) {
    const EntryPtr in_memory = writable() ? nullptr : memory_.find(key).value_or(nullptr);
    return in_memory ? in_memory : disk_.find_entry(key, Disk::Use::kNo).entry;
  });
}

bool LocalCache::put(EntryPtr& entry) {
  if (entry->conditions) {
    const auto placed = std::make_shared<Entry>(*entry);
    placed->key = place_for(*entry).key;
    entry = placed;
  }
  remember(entry);
  if (!writable()) return false;
  return log_.record_failure(
      "the entry was not stored: ", entry->key.digest,
      [&] {
        disk_.write_entry(*entry);
        if (mode_ == settings::Mode::kRecache) disk_.remove(Item::kRefusal, entry->key.digest);
      },
      ErrorKind::kNotWritten);
}

EntryPtr LocalCache::supplement(const Entry& entry,
                                const std::function<bool(Supplement&)>& change) {
  const base::Digest& key = entry.key.digest;
  std::optional<os::FileLock> lock;
  EntryPtr present;
  if (writable()) {
    lock.emplace(os::queue_for_lock(disk_.folder().lock_path("supplement-" + base::to_hex(key)),
                                    std::chrono::seconds(2)));
    present = disk_.read_entry(key, Disk::Use::kNo);
  }
  const bool is_on_disk = present != nullptr;
  if (!is_on_disk) present = memory_.find(key).value_or(nullptr);
  // It may have been removed, or compiled anew.
  if (!present || present->created != entry.created) return nullptr;
  Supplement more = present->supplement ? *present->supplement : Supplement{key, entry.created};
  if (!change(more)) return nullptr;
  const auto changed = std::make_shared<Entry>(*present);
  changed->supplement = std::make_shared<const Supplement>(std::move(more));
  remember(changed);
  if (!is_on_disk) return nullptr;
  disk_.write_supplement(*changed->supplement);
  return changed;
}

void LocalCache::refuse(const base::Digest& key, base::Time created) {
  memory_.erase(key);
  if (!writable()) return;
  disk_.remove(Item::kEntry, key);
  disk_.remove(Item::kSupplement, key);
  count_up(Item::kRefusal, key, created);
}

bool LocalCache::take_attempt(const base::Digest& key) {
  if (count(Item::kAttempts, key) >= 2) return false;
  count_up(Item::kAttempts, key, base::Time::max());
  return true;
}

// The file's size is the count.
std::size_t LocalCache::count(Item item, const base::Digest& key) const {
  constexpr auto kRemembered = std::chrono::hours(7 * 24);
  if (!disk_.folder().readable() || mode_ == settings::Mode::kRecache) return 0;
  return base::default_on<os::Error>([&] {
    const auto file = os::file_info(disk_.path_of(item, key));
    return file && base::age_of(file->modified) < kRemembered ? file->size : 0;
  });
}

void LocalCache::count_up(Item item, const base::Digest& key, base::Time unless_counted_after) {
  log_.record_failure("", key, [&] {
    const auto file = os::file_info(disk_.path_of(item, key));
    // Files may be dated by a finer clock.
    const base::Time latest = base::now() + std::chrono::milliseconds(100);
    if (file && unless_counted_after < file->modified && file->modified <= latest) return;
    disk_.write(item, key, std::string(count(item, key) + 1, '\n'));
  });
}

void LocalCache::remember(const EntryPtr& entry) {
  constexpr std::size_t kPerField = 512;
  const std::size_t launch_code =
      entry->supplement ? entry->supplement->launch_code.packed_size() : 0;
  memory_.insert(entry->key.digest, entry,
                 entry->binary.packed_size() + machine_code_of(*entry).packed_size() + launch_code +
                     entry->facts.size() + entry->key.fields.size() * kPerField);
}

}  // namespace clkiln::store

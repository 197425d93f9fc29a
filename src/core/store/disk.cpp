#include "core/store/disk.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <numeric>

#include "base/path.hpp"
#include "base/text.hpp"
#include "core/store/usage.hpp"
#include "os/file.hpp"

namespace clkiln::store {
namespace {

constexpr auto kItemSuffixes = std::to_array<std::string_view>(
    {".entry", ".recording", ".refusal", ".attempts", ".failures", ".supplement", ".query-time",
     ".order", ".seen", ".use", ".key-note", ".unused", ".built", ".scan"});

std::size_t shard_of(const base::Digest& key) {
  return key[0];
}

std::string shard_name(std::size_t shard) {
  return base::to_hex({static_cast<std::uint8_t>(shard)}).substr(0, 2);
}

/// Nothing for a file that is not clkiln's.
std::optional<Stored> parse_item_name(std::string_view name) {
  const std::size_t dot = std::min(name.find('.'), name.size());
  const auto key = base::digest_from_hex(name.substr(0, dot));
  const auto suffix = std::ranges::find(kItemSuffixes, name.substr(dot));
  if (!key || suffix == kItemSuffixes.end()) return std::nullopt;
  return Stored{static_cast<Item>(suffix - kItemSuffixes.begin()), *key};
}

std::uint64_t size_of(const std::vector<Stored>& items) {
  return std::accumulate(items.begin(), items.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const Stored& item) { return sum + item.size; });
}

/// What is left free of `room` bytes: for the journal, for tasks, and for the application.
std::uint64_t spare_room(std::uint64_t room) {
  return std::min(room / 8, std::uint64_t{64} << 20);
}

/// What seems to have been used in the future was used at an unknown time, and not since the clock
/// was put right. It goes first.
void sort_oldest_first(std::vector<Stored>& items) {
  const base::Time latest =
      base::now() + std::chrono::minutes(1);  // Hosts' clocks differ a little.
  std::ranges::sort(items, {}, [&](const Stored& item) {
    return std::pair(item.last_used <= latest, item.last_used);
  });
}

/// A hit marks only the entry as used, and that stands for its supplement too.
void date_supplements(std::vector<Stored>& items) {
  std::map<base::Digest, base::Time> entries;
  for (const Stored& item : items) {
    if (item.item == Item::kEntry) entries.emplace(item.key, item.last_used);
  }
  for (Stored& item : items) {
    const auto entry = item.item == Item::kSupplement ? entries.find(item.key) : entries.end();
    if (entry != entries.end()) item.last_used = std::max(item.last_used, entry->second);
  }
}

}  // namespace

base::Path Disk::path_of(Item item, const base::Digest& key) const {
  return folder_.path(shard_name(shard_of(key))) /
         base::concat(base::to_hex(key), kItemSuffixes.at(static_cast<std::size_t>(item)));
}

std::optional<std::string> Disk::read(Item item, const base::Digest& key, Use use) const {
  if (!folder_.readable()) return std::nullopt;
  const os::File file = os::File::open(path_of(item, key), os::File::Access::kRead);
  if (!file) return std::nullopt;
  const os::FileInfo info = file.info();
  if (info.type != os::FileInfo::Type::kFile) throw base::FormatError("it is not a file");
  if (!info.trusted) throw base::FormatError("other users can write to it");
  if (info.size > kMaxEntrySize) throw base::FormatError("it is larger than an entry may be");
  if (use == Use::kYes && folder_.writable()) file.touch();
  return file.read_all(kMaxEntrySize, info);
}

void Disk::note_use(Item item, const base::Digest& key) const {
  base::error_from<os::Error>([&] {
    if (!folder_.writable()) return;
    if (const os::File file = os::File::open(path_of(item, key), os::File::Access::kRead))
      file.touch();
  });
}

bool Disk::contains(Item item, const base::Digest& key) const {
  return folder_.readable() && os::file_info(path_of(item, key)).has_value();
}

void Disk::write(Item item, const base::Digest& key, std::string_view bytes) const {
  folder_.require_writable();
  if (max_size_ != 0 && bytes.size() > max_size_) {
    throw base::TooLarge(std::to_string(bytes.size()) + " bytes are more than max_size allows");
  }
  const std::size_t shard = shard_of(key);
  write_with_room(key, bytes.size(), [&] { folder_.write(path_of(item, key), bytes); });

  // One write in sixteen measures its shard afresh, which mends the estimate.
  Usage usage(folder_);
  const bool measure = usage.of(shard) == 0 || key[1] % 16 == 0;
  usage.set(shard, measure ? size_of(list_shard(shard)) : usage.of(shard) + bytes.size());
  const std::uint64_t limit = limit_for(usage.total());
  if (usage.total() > limit) evict(key, limit);
  keep_files_free(key);
  folder_.remove_litter();
}

void Disk::write_with_room(const base::Digest& key, std::uint64_t size,
                           const std::function<void()>& write) const {
  try {
    write();
  } catch (const os::Error& error) {
    if (!error.means_no_room()) throw;
    const std::uint64_t used = Usage(folder_).total();
    if (used == 0 || size > used + os::free_bytes(folder_.root()).value_or(0)) throw;
    // Files take whole blocks, and what ran out may be a quota, or the number of files.
    evict(key, used - std::min(used, size + spare_room(used)));
    for (std::size_t shard = 0; shard < kShards; ++shard) {
      os::remove_folder_if_empty(folder_.path(shard_name(shard)));
    }
    write();
  }
}

std::uint64_t Disk::limit_for(std::uint64_t used) const {
  const std::uint64_t setting =
      max_size_ == 0 ? std::numeric_limits<std::uint64_t>::max() : max_size_;
  const std::optional<std::uint64_t> free = os::free_bytes(folder_.root());
  return free ? std::min(setting, used + *free - spare_room(used + *free)) : setting;
}

bool Disk::remove(Item item, const base::Digest& key) const {
  if (!folder_.writable()) return false;
  const base::Path path = path_of(item, key);
  bool removed = false;
  // After a failure, the shard's size is put right when it is next measured.
  base::error_from<os::Error>([&] {
    const std::optional<os::FileInfo> info = os::file_info(path);
    removed = info && os::remove_file(path);
    if (removed) Usage(folder_).subtract(shard_of(key), info->size);
  });
  return removed;
}

EntryPtr Disk::read_entry(const base::Digest& key, Use use) const {
  std::optional<std::string> bytes = read(Item::kEntry, key, use);
  if (!bytes) return nullptr;
  auto entry = std::make_shared<Entry>(decode_entry(*std::move(bytes), key));
  if (entry->binary.empty()) throw base::FormatError("it holds no binary");
  // The entry serves without a supplement that cannot be read, and gains a new one.
  base::error_from<base::Error>([&] {
    if (std::optional<std::string> more = read(Item::kSupplement, key, Use::kNo)) {
      auto supplement = std::make_shared<const Supplement>(decode_supplement(*std::move(more)));
      if (belongs_to(*supplement, *entry)) entry->supplement = std::move(supplement);
    }
  });
  return entry;
}

EntryOrProblem Disk::find_entry(const base::Digest& key, Use use) const {
  try {
    return {read_entry(key, use)};
  } catch (const base::Error& error) {
    return {nullptr, error.what(), dynamic_cast<const base::FormatError*>(&error) != nullptr};
  }
}

void Disk::write_entry(const Entry& entry) const {
  write(Item::kEntry, entry.key.digest, encode_entry(entry));
  if (entry.supplement) write_supplement(*entry.supplement);
}

void Disk::write_supplement(const Supplement& supplement) const {
  write(Item::kSupplement, supplement.key, encode_supplement(supplement));
}

std::vector<Stored> Disk::list() const {
  std::vector<Stored> all;
  for (std::size_t shard = 0; folder_.readable() && shard < kShards; ++shard) {
    const std::vector<Stored> items = list_shard(shard);
    all.insert(all.end(), items.begin(), items.end());
  }
  return all;
}

Removed Disk::prune(std::uint64_t size, base::Time used_before) const {
  Removed removed;
  if (!folder_.writable()) return removed;
  std::vector<Stored> items = list();
  sort_oldest_first(items);
  const base::Duration longest_unused = base::now() - used_before;
  const std::uint64_t total = size_of(items);
  std::array<std::uint64_t, kShards> left{};
  for (const Stored& item : items) {
    const bool goes =
        size == 0 || total - removed.bytes > size || base::age_of(item.last_used) > longest_unused;
    if (goes && os::remove_file(path_of(item.item, item.key))) {
      removed.entries += item.item == Item::kEntry ? 1 : 0;
      removed.bytes += item.size;
    } else {
      left.at(shard_of(item.key)) += item.size;
    }
  }
  Usage usage(folder_);
  for (std::size_t shard = 0; shard < kShards; ++shard) usage.set(shard, left.at(shard));
  return removed;
}

std::vector<Stored> Disk::list_shard(std::size_t shard) const {
  const base::Path folder = folder_.path(shard_name(shard));
  std::vector<Stored> items;
  for (const std::string& name : os::list_folder(folder)) {
    std::optional<Stored> item = parse_item_name(name);
    if (!item || shard_of(item->key) != shard) continue;
    const auto info = os::file_info(folder / name);
    if (!info) continue;
    item->size = info->size;
    item->last_used = info->modified;
    items.push_back(*item);
  }
  date_supplements(items);
  return items;
}

// It leaves a quarter of those that a sample of the cache and the free ones come to.
void Disk::keep_files_free(const base::Digest& newest) const {
  constexpr std::size_t kSample = 1024;
  std::uint64_t free = os::free_files(folder_.root()).value_or(kSample);
  if (free >= kSample / 2) return;
  std::vector<Stored> sample;
  for (std::size_t i = 0; i < kShards && sample.size() < kSample; ++i)
    std::ranges::copy(list_shard((newest[2] + i) % kShards), std::back_inserter(sample));
  sort_oldest_first(sample);
  const std::uint64_t reserve =
      (2 * sample.size() + free) / 4;  // Each may have a folder to itself.
  for (const Stored& item : sample) {
    if (free >= reserve) return;
    if (item.key == newest || !remove(item.item, item.key)) continue;
    os::remove_folder_if_empty(folder_.path(shard_name(shard_of(item.key))));
    free = os::free_files(folder_.root()).value_or(reserve);
  }
}

// Keys are random, so a run of shards is a fair sample. It grows until its oldest eighth should
// make room. A small cache fits in it whole, and is evicted in exact order.
void Disk::evict(const base::Digest& newest, std::uint64_t limit) const {
  constexpr std::size_t kSmallestSample = 256;
  constexpr std::size_t kLargestSample = 8192;
  Usage usage(folder_);
  std::vector<Stored> sample;
  std::uint64_t sampled_bytes = 0;
  const auto suffices = [&] {
    return sample.size() >= kLargestSample ||
           (sample.size() >= kSmallestSample && usage.total() <= limit + sampled_bytes / 8);
  };
  std::size_t shards = 0;
  for (; shards < kShards && !suffices(); ++shards) {
    const std::size_t shard = (newest[2] + shards) % kShards;
    std::vector<Stored> items = list_shard(shard);
    usage.set(shard, size_of(items));
    std::erase_if(items, [&](const Stored& item) { return item.key == newest; });
    sampled_bytes += size_of(items);
    sample.insert(sample.end(), items.begin(), items.end());
  }
  sort_oldest_first(sample);

  const bool is_whole = shards == kShards;
  for (std::size_t i = 0; i < (is_whole ? sample.size() : sample.size() / 2); ++i) {
    // Of the oldest a little more goes than must, so that the next few builds need not look.
    const bool is_spare = !is_whole && i < sample.size() / 8;
    if (usage.total() <= limit - (is_spare ? limit / 128 : 0)) return;
    os::remove_file(path_of(sample[i].item, sample[i].key));
    usage.subtract(shard_of(sample[i].key), sample[i].size);
  }
}

}  // namespace clkiln::store

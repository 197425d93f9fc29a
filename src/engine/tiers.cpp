#include "engine/tiers.hpp"

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "engine/helper.hpp"
#include "engine/remote_client.hpp"

namespace clkiln::engine {
namespace {

bool writes_entries(base::Mode mode) {
  return mode == base::Mode::kOn || mode == base::Mode::kRecache;
}

std::string log_text(const store::Event& event) {
  std::string line(name_of(event.outcome));
  if (event.tier != store::Tier::kNone) line += base::concat(" in ", name_of(event.tier));
  if (event.key.digest != base::Digest{})
    line += " " + base::to_hex(event.key.digest).substr(0, 12);
  if (!event.kernels.empty()) line += base::concat(" [", event.kernels, "]");
  if (!event.device_name.empty()) line += " on " + event.device_name;
  if (event.elapsed.count() != 0) line += ", took " + base::rounded_duration(event.elapsed);
  if (event.compile_time.count() != 0) {
    line += ", compile time " + base::rounded_duration(event.compile_time);
  }
  for (const std::string* note : {&event.reason, &event.detail}) {
    if (!note->empty()) line += ": " + *note;
  }
  return line;
}

/// A failed build does not count: no cache could have held it.
void note_in_miss_list(const store::Event& event) {
  if (event.outcome != store::Outcome::kMiss || event.reason == store::misses::kFailed) return;
  const std::optional<std::string> path = base::get_variable(kMissListVariable);
  if (!path || !base::file_info(*path)) return;
  base::File::open(*path, base::File::Access::kAppend)
      .write(base::printable(log_text(event)) + "\n");
}

}  // namespace

Tiers::Tiers(base::Settings settings, std::size_t memory_size)
    : settings_(std::move(settings)),
      disk_(store::Folder(settings_.mode == base::Mode::kOff ? "" : settings_.dir,
                          writes_entries(settings_.mode)),
            settings_.max_size),
      memory_(memory_size) {}

bool Tiers::stores() const {
  return writes_entries(settings_.mode) && folder().writable();
}

Found Tiers::find(const base::Digest& key) {
  if (auto entry = memory_.find(key)) return {*std::move(entry), store::Tier::kMemory};
  Found found;
  if (settings_.mode == base::Mode::kRecache) {
    found.reason = store::misses::kRecache;
    return found;
  }
  try {
    try {
      found.entry =
          disk_.read_entry(key, stores() ? store::Disk::Use::kYes : store::Disk::Use::kNo);
    } catch (const base::FormatError& damage) {
      found.reason = store::misses::kDamaged;
      found.detail = damage.what();
      record_error(base::concat("the entry is damaged: ", damage.what()), key);
      if (stores()) disk_.remove(store::Item::kEntry, key);
    }
  } catch (const std::exception& error) {
    record_error(error.what(), key);
  }
  if (found.entry) {
    found.tier = store::Tier::kDisk;
    remember(found.entry);
  }
  return found;
}

bool Tiers::keep(const store::EntryPtr& entry) {
  remember(entry);
  if (!stores()) return false;
  try {
    disk_.write_entry(*entry);
    if (settings_.mode == base::Mode::kRecache) {
      disk_.remove(store::Item::kRefusal, entry->key.digest);
    }
    queue_upload(*this, *entry);
    return true;
  } catch (const std::exception& error) {
    record_error(base::concat("the entry was not stored: ", error.what()), entry->key.digest);
    return false;
  }
}

void Tiers::refuse(const base::Digest& key, base::Time created) {
  memory_.erase(key);
  if (!stores()) return;
  try {
    disk_.remove(store::Item::kEntry, key);
    const auto note = base::file_info(disk_.path_of(store::Item::kRefusal, key));
    if (note && created < note->modified) return;
    // The file's size is the count.
    disk_.write(store::Item::kRefusal, key, std::string(refusals(key) + 1, '\n'));
  } catch (const std::exception& error) {
    record_error(error.what(), key);
  }
}

std::size_t Tiers::refusals(const base::Digest& key) const {
  constexpr auto kRemembered = std::chrono::hours(7 * 24);
  if (!folder().readable() || settings_.mode == base::Mode::kRecache) return 0;
  try {
    const auto note = base::file_info(disk_.path_of(store::Item::kRefusal, key));
    return note && base::now() - note->modified < kRemembered ? note->size : 0;
  } catch (const std::exception&) {
    return 0;
  }
}

void Tiers::record(store::Event event) const noexcept {
  try {
    event.time = base::now();
    event.application = base::program_name();
    if (event.run.empty()) event.run = run_id();
    if (!settings_.log.empty()) base::log_line(settings_.log, log_text(event));
    note_in_miss_list(event);
    store::Journal(folder(), settings_.max_size).append(event);
  } catch (const std::exception& error) {
    base::log_line(settings_.log, error.what());
  }
}

void Tiers::record_error(std::string_view message, const base::Digest& key) const noexcept {
  try {
    record({.outcome = store::Outcome::kError, .key = {key}, .detail = std::string(message)});
  } catch (const std::bad_alloc&) {
    base::log_line(settings_.log, message);
  }
}

void Tiers::remember(const store::EntryPtr& entry) {
  // An allowance for the key's fields and the kernels' facts, which are not compressed.
  constexpr std::size_t kPerItem = 512;
  std::size_t items = entry->key.fields.size();
  for (const cl::KernelFacts& kernel : entry->kernels) items += 1 + kernel.arguments.size();
  memory_.insert(entry->key.digest, entry,
                 entry->binary.packed_size() + entry->machine_code.packed_size() +
                     entry->log.bytes.size() + items * kPerItem);
}

}  // namespace clkiln::engine

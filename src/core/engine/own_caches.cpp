#include "core/engine/own_caches.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "base/once.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/mutex.hpp"

namespace clkiln::engine {
namespace {

/// Past these, hits count as saving nothing.
constexpr std::size_t kMostKeys = 16'384;
constexpr std::size_t kLargestList = 64 << 10;

/// A driver may have put files of its own there since this process began.
bool was_empty_at_start(const base::Path& folder) {
  static const base::Time kStart = os::start_of_this_process();
  return std::ranges::none_of(os::list_folder(folder), [&](const std::string& name) {
    return os::file_info(folder / name).value_or(os::FileInfo{.modified = kStart}).modified <
           kStart;
  });
}

/// The processes of a run share a list: its id, and the keys that they have built since one of them
/// found the folders empty. Nothing if there is none for this run.
std::optional<bool> is_new_to_run(const store::Store& store, const base::Digest& folders,
                                  bool are_empty, const std::string& key) {
  const std::string run = os::get_variable(store::kRunVariable).value_or("") + "\n";
  if (run.size() == 1 || !store.cache.writable()) return std::nullopt;
  const base::Path path = store.cache.disk().path_of(store::Item::kBuiltInRun, folders);
  const std::string list = os::read_if_readable(path, kLargestList);
  const bool is_this_runs = list.starts_with(run);
  if (!is_this_runs && !are_empty) return std::nullopt;
  if (is_this_runs && base::contains(list, key)) return false;
  if (!is_this_runs) os::remove_file(path);
  os::create_with_folders(path, os::File::Access::kAppendHere)
      .write((is_this_runs ? "" : run) + key);
  return true;
}

constexpr base::Duration kNoStartYet(-1);
std::atomic<base::Duration>& credit_for_start() {
  static std::atomic<base::Duration> credit = kNoStartYet;
  return credit;
}

std::atomic<bool>& has_compiled() {
  static std::atomic<bool> has = false;
  return has;
}

}  // namespace

CompileClock::CompileClock() : is_first_(!has_compiled()) {}

base::Duration CompileClock::stop() const {
  has_compiled() = true;
  const base::Duration all = watch_.elapsed();
  return all - std::clamp(os::time_waited_for_a_core() - waited_before_, base::Duration(), all);
}

base::Duration time_saved(const store::Entry& entry, base::Duration elapsed) {
  constexpr base::Duration kLongestStart = std::chrono::seconds(1);
  const base::Duration saved = std::max(entry.compile_time - elapsed, base::Duration());
  if (!entry.started_compiler) return saved;
  const base::Duration start = std::min(saved, kLongestStart);
  base::Duration expected = kNoStartYet;
  return credit_for_start().compare_exchange_strong(expected, start) ? saved : saved - start;
}

base::Duration note_compiler_start() {
  return std::max(credit_for_start().exchange({}), base::Duration());
}

bool would_be_compiled(const store::Store& store, const OwnCaches& caches,
                       const base::Digest& key) {
  struct Known {
    os::Mutex mutex;
    std::map<std::vector<base::Path>, bool> were_empty;
    std::set<base::Digest> keys;
  };
  if (!caches || caches->empty()) return caches.has_value();
  Known& known = base::made_once([] { return Known(); });
  const std::lock_guard lock(known.mutex);
  if (known.keys.size() == kMostKeys || !known.keys.insert(key).second) return false;
  return base::default_on<os::Error>([&] {
    const auto [were_empty, is_first] = known.were_empty.emplace(*caches, false);
    if (is_first) were_empty->second = std::ranges::all_of(*caches, was_empty_at_start);
    base::Writer folders;
    for (const base::Path& folder : *caches) folders.text(folder.string());
    return is_new_to_run(store, base::digest_of(folders.bytes()), were_empty->second,
                         base::to_hex(key).substr(0, 12) + "\n")
        .value_or(were_empty->second);
  });
}

}  // namespace clkiln::engine

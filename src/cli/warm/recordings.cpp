#include <mutex>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "cli/layout.hpp"
#include "cli/output.hpp"
#include "cli/warm/progress.hpp"
#include "cli/warm/warm_plan.hpp"
#include "core/remote/fleet.hpp"
#include "core/remote/recordings.hpp"
#include "core/remote/shared_recordings.hpp"
#include "nvrtc/recording.hpp"
#include "opencl/build/recording.hpp"

namespace clkiln::cli {
namespace {

/// By id, the recordings to warm. With each is why it is not here; nothing if it is.
using Wanted = std::map<base::Digest, std::optional<std::string>>;

std::string short_id(const base::Digest& id) {
  constexpr std::size_t kDigits = 12;
  return "recording " + base::to_hex(id).substr(0, kDigits);
}

/// The ids of the recordings that are here, by an id that an index may have for each, and their
/// revisions.
using Present = std::map<std::pair<base::Digest, base::Digest>, base::Digest>;

Present present_recordings(const store::Disk& disk) {
  Present present;
  for (const store::Stored& stored : disk.list()) {
    if (stored.item != store::Item::kRecording) continue;
    const auto recording = store::read_recording(disk, stored.key, store::Disk::Use::kNo);
    if (!recording) continue;
    for (const auto& id : {stored.key, store::variant_id(stored.key, recording->conditions())})
      present[{id, recording->revision()}] = stored.key;
  }
  return present;
}

/// Throws remote::Failure.
void fetch_listed(const store::Disk& disk, const remote::Trust& trust, remote::Remote& remote,
                  const remote::Index& listed, Wanted& wanted) {
  constexpr std::size_t kConnections = 4;
  const Present present = listed.empty() ? Present() : present_recordings(disk);
  std::vector<std::pair<base::Digest, remote::Listing>> all;
  for (const auto& [id, listing] : listed) {
    if (const auto here = present.find({id, listing.revision}); here != present.end()) {
      wanted[here->second] = std::nullopt;
    } else {
      all.emplace_back(id, listing);
    }
  }
  Progress progress(all.size());
  std::mutex mutex;
  std::optional<remote::Failure> outage;
  const auto fetch = [&](const base::Digest& id, const remote::Listing& listing) {
    // One that a run here has made stays, whatever others have recorded since.
    if (store::read_use(disk, id) && disk.contains(store::Item::kRecording, id)) return;
    const remote::Answer bytes = remote.get(remote::listed_name(listing.signer, id));
    if (!bytes)
      throw base::Error("it is listed, but has gone", "record it again, or run clkiln push");
    keep_fetched_recording(disk, trust, id, *bytes);
  };
  base::for_each_in_parallel(all.size(), kConnections, [&](std::size_t i) {
    const base::Digest& id = all[i].first;
    std::unique_lock lock(mutex);
    if (outage) return;
    lock.unlock();
    std::optional<std::string> problem;
    try {
      fetch(id, all[i].second);
    } catch (const std::exception& error) {
      const auto* failure = dynamic_cast<const remote::Failure*>(&error);
      problem = failure != nullptr ? error.what() : remote.address().name + ": " + error.what();
      const std::lock_guard failing(mutex);
      if (failure != nullptr && !failure->concerns_one_entry()) outage = *failure;
    }
    lock.lock();
    wanted[id] = disk.contains(store::Item::kRecording, id) ? std::nullopt : problem;
    progress.advance();
  });
  if (outage) throw remote::Failure(*outage);
}

/// Returns whether every remote could be read.
bool fetch_recordings(const store::Store& store, base::Time since, Wanted& wanted) {
  if (store.settings.remote.empty()) return true;
  const remote::Fleet fleet(store.settings, store.folder);
  std::vector<std::string> problems;
  for (const base::Error& problem : fleet.problems) problems.emplace_back(problem.what());
  if (!fleet.trust.reads()) problems.emplace_back(remote::no_trust_problem().what());
  bool is_whole = true;
  for (const auto& remote : fleet.trust.reads() ? fleet.remotes : decltype(fleet.remotes)()) {
    const auto failure = base::error_from<remote::Failure>([&] {
      remote::Index listed = read_trusted_indexes(*remote, fleet.trust, problems);
      // A listing's time may be an hour behind.
      std::erase_if(listed, [&](const auto& each) {
        return each.second.used + std::chrono::hours(1) < since;
      });
      fetch_listed(store.cache.disk(), fleet.trust, *remote, listed, wanted);
    });
    if (failure) problems.push_back(base::concat("recordings were not fetched: ", failure->what()));
    is_whole = is_whole && !failure;
  }
  for (const std::string& problem : problems) say(problem);
  remote::remove_stale_notes(store.cache.disk());
  return is_whole;
}

WarmItems plan_recording(store::Store& store, const Compilers& compilers, const base::Digest& id) {
  const store::Disk& disk = store.cache.disk();
  const auto skip = [&](std::string reason) {
    return WarmItems{{.name = short_id(id), .reply = {Status::kSkipped, std::move(reason)}}};
  };
  try {
    const auto bytes = disk.read(store::Item::kRecording, id, store::Disk::Use::kYes);
    if (!bytes) return skip("it has left the cache; is max_size too small?");
    const store::Recording stored = store::decode_recording(*bytes);
    if (opencl::is_opencl_recording(stored)) return plan_opencl(store, compilers, id, stored);
    if (stored.front == nvrtc::kFront) return plan_nvrtc(store.settings, compilers, id, stored);
    return skip(base::concat("this release has no front for \"", stored.front, "\""));
  } catch (const base::FormatError& damage) {
    disk.remove(store::Item::kRecording, id);
    return skip(
        base::concat("it is damaged, and was removed: ", damage.what(), "; record it again"));
  } catch (const base::Error& error) {
    return skip(error.what());
  }
}

}  // namespace

std::string name_of_recording(const store::Recording& recording, const base::Digest& id,
                              std::string_view unnamed) {
  constexpr std::size_t kLongestName = 60;
  return base::concat(recording.name.empty() ? unnamed : shortened(recording.name, kLongestName),
                      " (", recording.application, ", ", short_id(id), ")");
}

std::optional<service::Reply> skipped_for(const std::string& name,
                                          const store::OwnVariable& variable) {
  const std::optional<std::string> present = os::get_variable(name);
  if (present && base::digest_of(*present) == variable.digest) return std::nullopt;
  return service::Reply{
      Status::kSkipped,
      base::concat(
          "the application sets ", name,
          " for itself, which may name a file or a program; give clkiln warm the same value")};
}

WarmItems plan_recordings(store::Store& store, const Compilers& compilers, base::Time since,
                          bool& has_fault) {
  const store::Disk& disk = store.cache.disk();
  const store::Item dated = since == base::Time() ? store::Item::kRecording : store::Item::kUse;
  Wanted wanted;
  for (const store::Stored& stored : disk.list()) {
    if (stored.item == dated && (since == base::Time() || stored.last_used >= since) &&
        disk.contains(store::Item::kRecording, stored.key))
      wanted[stored.key];
  }
  has_fault = !fetch_recordings(store, since, wanted);
  WarmItems items;
  for (const auto& [id, problem] : wanted) {
    if (problem) {
      items.push_back({.name = short_id(id), .reply = {Status::kSkipped, *problem}});
    } else {
      std::ranges::move(plan_recording(store, compilers, id), std::back_inserter(items));
    }
  }
  return items;
}

}  // namespace clkiln::cli

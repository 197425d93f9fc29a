#include <vector>

#include "base/text.hpp"
#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/share/outgoing.hpp"
#include "core/remote/fleet.hpp"
#include "core/remote/shared_recordings.hpp"

namespace clkiln::cli {
namespace {

struct Destination {
  remote::Remote* remote = nullptr;
  std::uint64_t uploaded = 0;
  std::uint64_t present = 0;
  std::uint64_t failed = 0;
  std::uint64_t recordings = 0;
  bool down = false;
  /// It keeps another entry than the last one here, whose supplement is thus of no use to it.
  bool has_other_entry = false;
};

enum class Holds { kLess, kAsMuch, kOtherEntry };

/// As much is the same entry or order, or a supplement that is as large as this one.
Holds compare(remote::Remote& remote, const base::Digest& name, const remote::Trust& trust,
              const remote::Parcel& ours) {
  try {
    const std::optional<std::string> bytes = remote.get(name);
    if (!bytes) return Holds::kLess;
    const remote::Parcel theirs = trust.open(*bytes, ours.key, ours.kind);
    if (theirs.content == ours.content) return Holds::kAsMuch;
    if (ours.kind == remote::Parcel::Kind::kSupplement) {
      remote::unpack_supplement(theirs);
      return theirs.content.size() >= ours.content.size() ? Holds::kAsMuch : Holds::kLess;
    }
    if (ours.kind == remote::Parcel::Kind::kOrder) return Holds::kLess;
    const bool is_ours = remote::unpack_entry(theirs).created == remote::unpack_entry(ours).created;
    return is_ours ? Holds::kAsMuch : Holds::kOtherEntry;
  } catch (const remote::Rejection&) {
    return Holds::kLess;
  } catch (const remote::Failure& failure) {
    // A host may be allowed to write what it may not read.
    using Kind = remote::Failure::Kind;
    if (failure.kind() != Kind::kDenied && failure.kind() != Kind::kRefused) throw;
    return Holds::kLess;
  }
}

void push_to(Destination& destination, const remote::Parcel& parcel,
             const std::optional<remote::Parcel>& note, const remote::Trust& trust, bool replace) {
  const std::uint64_t entries = parcel.kind == remote::Parcel::Kind::kEntry ? 1 : 0;
  if (destination.down) {
    destination.failed += entries;
    return;
  }
  if (parcel.kind == remote::Parcel::Kind::kSupplement && destination.has_other_entry) return;
  destination.has_other_entry = false;
  try {
    const Holds holds =
        replace ? Holds::kLess : compare(*destination.remote, parcel.key, trust, parcel);
    destination.has_other_entry = holds == Holds::kOtherEntry;
    if (holds != Holds::kLess) {
      destination.present += entries;
    } else {
      destination.remote->put(parcel.key, encode_parcel(parcel));
      if (note) destination.remote->put(note->key, encode_parcel(*note));
      destination.uploaded += entries;
    }
  } catch (const remote::Failure& failure) {
    destination.down = !failure.concerns_one_entry();
    if (++destination.failed == 1 || destination.down) say(failure.what());
  }
}

void push_recordings(const Invocation& invocation, const remote::Trust& trust,
                     std::vector<Destination>& destinations) {
  const store::Disk disk = cache_to_read(invocation.settings.values);
  const remote::LocalRecordings own = remote::recordings_used_since(disk, earliest_use(invocation));
  for (Destination& destination : destinations) {
    if (destination.down) continue;
    const auto failure = base::error_from<remote::Failure>([&] {
      destination.recordings =
          share_recordings(*destination.remote, trust, disk, own, remote::Presence::kByAsking);
    });
    if (!failure) continue;
    say(failure->what());
    ++destination.failed;
  }
}

void report_push(const std::vector<Destination>& destinations, std::uint64_t left_out,
                 bool with_recordings, bool as_json) {
  Json remotes = Json::array();
  std::string text;
  for (const Destination& destination : destinations) {
    const std::string& name = destination.remote->address().name;
    remotes.push_back({{"remote", name},
                       {"uploaded", destination.uploaded},
                       {"present", destination.present},
                       {"failed", destination.failed}});
    if (with_recordings) remotes.back()["recordings"] = destination.recordings;
    const std::string recordings =
        "; " + counted(destination.recordings, "recording", "recordings") + " uploaded";
    text += base::concat(base::printable(name), ": ", std::to_string(destination.uploaded),
                         " uploaded, ", std::to_string(destination.present), " already there, ",
                         std::to_string(destination.failed), " failed",
                         with_recordings ? recordings : "", ".\n");
  }
  if (as_json) return print_json({{"remotes", remotes}, {"left_out", left_out}});
  print(text);
}

int push_cache(const Invocation& invocation) {
  const settings::Settings& settings = invocation.settings.values;
  remote::Fleet fleet(settings, store::Folder(settings.dir, false));
  refuse_problems(fleet.problems);
  std::vector<Destination> destinations;
  for (const auto& each : fleet.remotes) {
    remote::Remote& remote = *each;
    if (!remote.address().read_only) destinations.push_back({&remote});
  }
  if (destinations.empty()) {
    throw base::Error("there is nowhere to push to", "set remote to a URL that is not read-only");
  }
  if (!fleet.trust.uploads()) {
    throw base::Error("this host cannot sign", "set signing_key, or turn on trust_remote");
  }

  const store::Disk disk = cache_to_read(settings);
  const std::uint64_t left_out =
      for_each_outgoing(invocation, fleet.trust, [&](const auto& parcel) {
        const store::EntryPtr entry = parcel.kind == remote::Parcel::Kind::kEntry
                                          ? disk.find_entry(parcel.key).entry
                                          : nullptr;
        const auto note = entry ? fleet.trust.pack_key_note(*entry) : std::nullopt;
        for (Destination& destination : destinations) {
          push_to(destination, parcel, note, fleet.trust,
                  settings.mode == settings::Mode::kRecache);
        }
      });
  if (settings.share_recordings) push_recordings(invocation, fleet.trust, destinations);
  report_push(destinations, left_out, settings.share_recordings, invocation.has("--json"));
  const bool failed = std::ranges::any_of(destinations, [](const auto& d) { return d.failed > 0; });
  return failed ? kFailure : kSuccess;
}

}  // namespace

Command push_command() {
  return {.name = "push",
          .summary = "Upload the local cache to the remotes",
          .description =
              "Fills each remote that is not read-only with the entries that it lacks, or holds in "
              "a form that this host would reject. With --mode recache it replaces the others too. "
              "With share_recordings it uploads recordings as well. New compiles are uploaded "
              "without this command.",
          .examples = {"clkiln push --remote redis://cache.example --signing-key fleet.key"},
          .options = {since_option(), json_option()},
          .run = push_cache};
}

}  // namespace clkiln::cli

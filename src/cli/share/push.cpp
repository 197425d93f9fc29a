#include <span>
#include <vector>

#include "base/text.hpp"
#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/share/outgoing.hpp"
#include "core/remote/fleet.hpp"
#include "core/remote/placement.hpp"
#include "core/remote/shared_recordings.hpp"
#include "opencl/build/stored_entry.hpp"

namespace clkiln::cli {
namespace {

struct Destination {
  remote::Remote* remote = nullptr;
  std::uint64_t uploaded = 0;
  std::uint64_t present = 0;
  std::uint64_t failed = 0;
  std::uint64_t recordings = 0;
  bool down = false;
  remote::Placed candidates;  ///< This host need not trust all that it passes on.
};

/// Whether the remote has the same order, or a supplement that is as large.
bool has_as_much(remote::Remote& remote, const remote::Trust& trust, const remote::Parcel& ours) {
  const std::optional<std::string> bytes = get_if_allowed(remote, ours.key);
  return bytes && base::default_on<remote::Rejection>([&] {
           const remote::Parcel theirs = trust.open(*bytes, ours.key, ours.kind);
           if (ours.kind == remote::Parcel::Kind::kOrder) return theirs.content == ours.content;
           remote::unpack_supplement(theirs);
           return theirs.content.size() >= ours.content.size();
         });
}

class Pusher {
 public:
  Pusher(const settings::Settings& settings, const remote::Trust& trust)
      : trust_(trust), replaces_(settings.mode == settings::Mode::kRecache) {}

  void push(Destination& destination, const Outgoing& item) const {
    if (destination.down) {
      destination.failed += item.entry ? 1 : 0;
      return;
    }
    const auto failure = base::error_from<remote::Failure>([&] {
      if (item.entry) return push_entry(destination, item);
      push_if_more(*destination.remote, item.parcels);
    });
    if (!failure) return;
    destination.down = !failure->concerns_one_entry();
    if (++destination.failed == 1 || destination.down) say(failure->what());
  }

 private:
  void push_entry(Destination& destination, const Outgoing& item) const {
    remote::Remote& remote = *destination.remote;
    const store::Entry& entry = *item.entry;
    const store::CandidatePlace place =
        replaces_ && !entry.conditions ? store::CandidatePlace{entry.key}
                                       : place_on(remote, trust_, entry, destination.candidates);
    if (replaces_ || !place.holds_the_like_of(entry)) {
      remote.put(place.key.digest, encode_parcel(item.parcels.front()));
      if (const auto note = trust_.pack_key_note(entry))
        remote.put(note->key, encode_parcel(*note));
      ++destination.uploaded;
      if (entry.conditions) {
        destination.candidates[place.key.digest] = std::make_shared<store::Entry>(
            store::Entry{.created = entry.created, .conditions = entry.conditions});
      }
    } else if (place.present->created == entry.created) {
      ++destination.present;
    } else if (const store::EntryPtr own = opencl::keyed_apart(entry, *place.present)) {
      return push_entry(destination, pack_entry(trust_, own));
    } else {
      ++destination.present;
      return;  // The supplement is of no use to another entry.
    }
    push_if_more(remote, std::span(item.parcels).subspan(1));
  }

  void push_if_more(remote::Remote& remote, std::span<const remote::Parcel> parcels) const {
    for (const remote::Parcel& parcel : parcels) {
      if (replaces_ || !has_as_much(remote, trust_, parcel))
        remote.put(parcel.key, encode_parcel(parcel));
    }
  }

  const remote::Trust& trust_;
  bool replaces_;
};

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

  const Pusher pusher(settings, fleet.trust);
  const std::uint64_t left_out =
      for_each_outgoing(invocation, fleet.trust, [&](const Outgoing& item) {
        for (Destination& destination : destinations) pusher.push(destination, item);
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

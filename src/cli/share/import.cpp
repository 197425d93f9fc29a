#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/share/outgoing.hpp"
#include "core/remote/bundle.hpp"
#include "core/remote/orders.hpp"
#include "core/remote/recordings.hpp"
#include "core/store/store.hpp"
#include "opencl/build/stored_entry.hpp"

namespace clkiln::cli {
namespace {

/// No name in a bundle becomes a path: each item goes where its key says.
class Importer {
 public:
  Importer(const settings::Settings& settings, std::string path)
      : store_(settings), trust_(settings), path_(std::move(path)) {
    refuse_problems(trust_.problems());
    if (!trust_.reads()) {
      throw base::Error("nothing says whose bundles to trust",
                        "set trusted_keys to the "
                        "writer's .pub file, or turn on trust_remote");
    }
    if (!writes_entries(settings.mode)) {
      throw base::Error("the mode setting forbids new entries", "give --mode on");
    }
    store_.folder.require_writable();
  }

  /// Returns whether all of the bundle was good.
  bool run() {
    os::File file = os::File::open(path_, os::File::Access::kRead);
    if (!file || file.info().type != os::FileInfo::Type::kFile) {
      throw base::Error(path_ + (file ? " is not a file" : " does not exist"));
    }
    remote::remove_stale_notes(store_.cache.disk());
    try {
      remote::BundleReader bundle(std::move(file));
      while (const std::optional<std::string> bytes = bundle.next()) take(*bytes);
    } catch (const base::FormatError& damage) {
      reject(base::concat(path_, ": ", damage.what(), "; make it again with clkiln export"));
    }
    return rejected_ == 0;
  }

  void report(bool as_json) const {
    if (as_json) {
      return print_json({{"entries", entries_},
                         {"recordings", recordings_},
                         {"present", present_},
                         {"rejected", rejected_}});
    }
    std::string line = "Imported " + counted(entries_, "entry", "entries");
    if (recordings_ > 0) line += " and " + counted(recordings_, "recording", "recordings");
    if (present_ > 0) line += base::concat("; ", std::to_string(present_), " already known");
    if (rejected_ > 0) line += base::concat("; ", std::to_string(rejected_), " rejected");
    print(line + ".\n");
  }

 private:
  void take(const std::string& bytes) {
    const std::string item = base::concat(path_, ", item ", std::to_string(++items_), ": ");
    try {
      const remote::Parcel parcel = trust_.open(bytes, std::nullopt);
      if (parcel.kind == remote::Parcel::Kind::kSupplement) {
        take_supplement(remote::unpack_supplement(parcel));
      } else if (parcel.kind == remote::Parcel::Kind::kOrder) {
        store::adopt_order(store_.cache.disk(), remote::unpack_order(parcel),
                           store_.settings.max_size);
      } else if (parcel.kind >= remote::Parcel::Kind::kIndex) {
        reject(item + "it is of a kind that only a remote holds");
      } else if (parcel.kind == remote::Parcel::Kind::kEntry) {
        take_entry(remote::unpack_entry(parcel));
      } else if (!replaces() && store_.cache.disk().contains(store::Item::kRecording, parcel.key)) {
        ++present_;
      } else {
        remote::keep_imported_recording(store_.cache.disk(), parcel);
        ++recordings_;
      }
    } catch (const remote::Rejection& rejection) {
      reject(item + rejection.what());
    } catch (const base::TooLarge& error) {
      reject(item + error.what());
    }
  }

  /// Only if its entry is the one here, and it holds more than that one has gained.
  void take_supplement(const store::Supplement& supplement) const {
    const auto size_of = [](const store::Supplement& each) {
      return std::pair(each.machine_code.size() + each.launch_code.size(), each.facts.size());
    };
    const store::Disk& disk = store_.cache.disk();
    const store::EntryPtr entry = disk.find_entry(supplement.key).entry;
    if (entry && belongs_to(supplement, *entry) &&
        (!entry->supplement || size_of(*entry->supplement) < size_of(supplement))) {
      disk.write_supplement(supplement);
    }
  }

  [[nodiscard]] bool replaces() const { return store_.settings.mode == settings::Mode::kRecache; }

  /// What is here stays, unless it is for an older layout alone. What the driver refused does not
  /// come back.
  void take_entry(store::Entry entry) {
    const store::CandidatePlace place = store_.cache.place_for(entry);
    const bool is_here =
        place.holds_the_like_of(entry) &&
        (place.present->created >= entry.created || opencl::serves(*place.present, entry.key));
    if (!replaces() && (is_here || store_.cache.refusals(entry.key.digest) > 0)) {
      ++present_;
      return;
    }
    entry.key = place.key;
    store_.cache.disk().write_entry(entry);
    ++entries_;
  }

  void reject(const std::string& why) {
    constexpr std::uint64_t kMostMessages = 10;
    if (++rejected_ > kMostMessages) return;
    say(why);
    store_.log.record_error(why);
  }

  store::Store store_;
  remote::Trust trust_;
  std::string path_;
  std::uint64_t items_ = 0;
  std::uint64_t entries_ = 0;
  std::uint64_t recordings_ = 0;
  std::uint64_t present_ = 0;
  std::uint64_t rejected_ = 0;
};

int import_bundle(const Invocation& invocation) {
  Importer importer(invocation.settings.values, invocation.operands.front());
  const bool whole = importer.run();
  importer.report(invocation.has("--json"));
  return whole ? kSuccess : kFailure;
}

}  // namespace

Command import_command() {
  return {.name = "import",
          .summary = "Add a bundle's entries to the cache",
          .description =
              "Each item must be signed by one of trusted_keys, unless trust_remote is on. The "
              "good items are kept even if others are rejected; the command then fails.",
          .examples = {"clkiln import --trusted-keys ci.key.pub kernels.bundle"},
          .operands = {"FILE", 1, 1},
          .options = {json_option()},
          .run = import_bundle};
}

}  // namespace clkiln::cli

#include <algorithm>

#include "base/text.hpp"
#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/upkeep/entries.hpp"
#include "core/store/order.hpp"
#include "core/store/queue.hpp"
#include "nvrtc/recording.hpp"
#include "opencl/build/recording.hpp"
#include "opencl/drivers/pocl/launch_code.hpp"

namespace clkiln::cli {
namespace {

struct Damage {
  std::string what;  ///< "entry", "supplement", "recording", "order" or "task".
  base::Digest key{};
  std::string cause;
  bool removed = false;
};

/// Empty for the kinds that hold only a count or a note.
std::string_view name_to_verify(store::Item item) {
  if (item == store::Item::kEntry) return "entry";
  if (item == store::Item::kSupplement) return "supplement";
  if (item == store::Item::kRecording) return "recording";
  return item == store::Item::kOrder ? "order" : "";
}

void verify_recording(std::string_view bytes, const base::Digest& id) {
  const store::Recording recording = store::decode_recording(bytes);
  if (opencl::is_opencl_recording(recording)) opencl::decode_recording(recording, id);
  if (recording.front == nvrtc::kFront) nvrtc::decode_recipe(recording.recipe);
}

/// Throws for damage.
void read_in_full(const store::Disk& disk, const store::Stored& stored) {
  if (stored.item == store::Item::kEntry) {
    const store::EntryPtr entry = disk.read_entry(stored.key, store::Disk::Use::kNo);
    if (!entry) return;
    describe_entry(*entry);
    static_cast<void>(entry->binary.unpack());
    static_cast<void>(entry->machine_code.unpack());
    return;
  }
  const auto bytes = disk.read(stored.item, stored.key, store::Disk::Use::kNo);
  if (!bytes) return;
  if (stored.item == store::Item::kRecording) verify_recording(*bytes, stored.key);
  if (stored.item == store::Item::kOrder) store::decode_order(*bytes, stored.key);
  if (stored.item == store::Item::kSupplement) {
    const store::Supplement supplement = store::decode_supplement(*bytes);
    static_cast<void>(supplement.machine_code.unpack());
    pocl::unpack_launch_code(supplement.launch_code);
  }
}

struct Verification {
  std::uint64_t checked = 0;
  std::vector<Damage> damage;
};

Verification verify_all(const store::Disk& disk, bool removes) {
  Verification result;
  const auto check = [&](std::string_view what, const base::Digest& key, auto read, auto remove) {
    ++result.checked;
    if (const auto error = base::error_from<base::Error>(read))
      result.damage.push_back({std::string(what), key, error->what(), removes && remove()});
  };
  for (const store::Stored& stored : disk.list()) {
    const auto read = [&] { read_in_full(disk, stored); };
    const auto remove = [&] { return disk.remove(stored.item, stored.key); };
    if (const auto what = name_to_verify(stored.item); !what.empty())
      check(what, stored.key, read, remove);
  }
  const store::Queue queue(disk.folder());
  for (const store::TaskId& id : queue.list()) {
    const auto read = [&] { static_cast<void>(queue.read(id)); };
    const auto remove = [&] {
      queue.remove(id);
      return !queue.contains(id);
    };
    check("task", id.key, read, remove);
  }
  return result;
}

int verify_cache(const Invocation& invocation) {
  const store::Disk disk = cache_to_read(invocation.settings.values);
  const bool removes = !invocation.has("--dry-run") && disk.folder().writable();
  const auto [checked, damage] =
      disk.folder().readable() ? verify_all(disk, removes) : Verification();
  if (removes) disk.folder().remove_litter();

  Json damaged = Json::array();
  std::string text;
  for (const Damage& each : damage) {
    const std::string key = base::to_hex(each.key);
    damaged.push_back(
        {{"what", each.what}, {"key", key}, {"cause", each.cause}, {"removed", each.removed}});
    text += base::concat(each.removed ? "Removed " : "Damaged ", each.what, " ", key, ": ",
                         base::printable(each.cause), "\n");
  }
  if (invocation.has("--json")) {
    print_json({{"checked", checked}, {"damaged", damaged}});
  } else {
    print(base::concat(text, "Checked ", counted(checked, "file", "files"), ": ",
                       damaged.empty() ? "none" : std::to_string(damaged.size()), " damaged.\n"));
  }
  return std::ranges::all_of(damage, &Damage::removed) ? kSuccess : kFailure;
}

}  // namespace

Command verify_command() {
  return {.name = "verify",
          .summary = "Find and remove damaged files",
          .description =
              "Reads every entry, recording and pending task in full. Builds pass over "
              "a damaged file by themselves; this finds them all at once, after a disk "
              "fault or a copy. Fails only if damage is left.",
          .examples = {"clkiln verify", "clkiln verify --dry-run"},
          .options = {{.name = "--dry-run", .help = "Remove nothing", .short_name = "-n"},
                      json_option()},
          .run = verify_cache,
          .is_local = true};
}

}  // namespace clkiln::cli

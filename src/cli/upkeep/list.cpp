#include "base/text.hpp"
#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/layout.hpp"
#include "cli/upkeep/entries.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

Row entry_row(const store::Stored& stored, const DescribedEntry& entry) {
  const std::string kernels = entry.kernels.empty() ? base::concat("(", name_of(entry.kind), ")")
                                                    : base::join(entry.kernels, ", ");
  return {short_key(stored.key),
          rounded_size(stored.size),
          settings::rounded_duration(entry.compile_time),
          ago(stored.last_used),
          shortened(entry.device_name, 28),
          shortened(kernels, 48)};
}

int list_entries(const Invocation& invocation) {
  const store::Disk disk = cache_to_read(invocation.settings.values);
  const bool as_json = invocation.has("--json");
  Json json = Json::array();
  std::vector<Row> rows = {{"KEY", "SIZE", "COMPILE", "LAST USED", "DEVICE", "KERNELS"}};
  std::uint64_t unreadable = 0;
  for (const store::Stored& stored : stored_entries(disk)) {
    const auto [entry, problem, is_damaged] = find_and_describe(disk, stored.key);
    if (!problem.empty()) ++unreadable;
    if (entry && as_json) json.push_back(entry_json(stored, *entry));
    if (entry && !as_json) rows.push_back(entry_row(stored, *entry));
  }
  if (as_json) print_json(json);
  if (rows.size() > 1) print(columns(rows, {1, 2}));
  if (unreadable != 0) {
    say(counted(unreadable, "entry is", "entries are") + " damaged; run clkiln verify");
  }
  return kSuccess;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .summary = "List the entries",
          .description =
              "The most recently used come first. Listing an entry does not count as "
              "using it.",
          .examples = {"clkiln list", "clkiln list --json"},
          .options = {json_option()},
          .run = list_entries,
          .is_local = true};
}

}  // namespace clkiln::cli

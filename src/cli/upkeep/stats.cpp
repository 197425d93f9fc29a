#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/layout.hpp"
#include "cli/upkeep/statistics.hpp"
#include "core/key/bypass.hpp"
#include "core/store/journal.hpp"
#include "core/store/queue.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

Statistics gather_statistics(const store::Disk& disk) {
  Statistics stats = measure_cache(disk);
  if (!disk.folder().readable()) return stats;
  const store::Journal journal(disk.folder());
  stats.totals = journal.totals();
  stats.ahead = explain::WorkAhead(journal.records(), stats.totals.since).in_all();
  stats.pending = store::Queue(disk.folder()).list().size();
  return stats;
}

std::string percent(std::uint64_t part, std::uint64_t whole) {
  if (whole == 0) return "";
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string statistics_text(const Statistics& stats, const settings::Settings& settings) {
  using std::to_string;
  const store::Totals& totals = stats.totals;
  const std::uint64_t hits = store::sum_of(totals.hits);
  const std::uint64_t bypassed = store::sum_of(totals.bypassed);
  const std::uint64_t builds = hits + totals.misses + bypassed;

  std::vector<Row> rows = {{"Hits", to_string(hits), percent(hits, builds)}};
  for (const auto& [tier, count] : totals.hits) {
    if (count != 0) rows.push_back({"  " + tier, to_string(count)});
  }
  rows.push_back({"Misses", to_string(totals.misses), percent(totals.misses, builds)});
  rows.push_back({"Bypassed", to_string(bypassed), percent(bypassed, builds)});
  for (const auto& [id, count] : totals.bypassed) {
    const key::ReasonText* reason = key::find_reason(id);
    std::vector<std::string> notes;
    if (totals.lost.contains(id))
      notes.push_back(settings::rounded_duration(totals.lost.at(id)) + " lost");
    if (reason != nullptr) notes.emplace_back(reason->cause);
    rows.push_back({"  " + id, to_string(count), base::join(notes, ": ")});
  }
  rows.push_back({"Errors", to_string(totals.errors),
                  totals.errors == 0 ? "" : "clkiln explain --all shows them"});
  if (const std::string ahead = stats.ahead.text(); !ahead.empty())
    rows.push_back({"Ahead", to_string(stats.ahead.fetched + stats.ahead.compiled), ahead});
  rows.push_back({"Time saved", settings::rounded_duration(totals.saved),
                  totals.since == base::Time() ? "" : "since " + base::timestamp(totals.since)});
  rows.emplace_back();
  rows.push_back({"Entries", to_string(stats.entries), "in " + settings.dir.string()});
  rows.push_back({"Size", rounded_size(stats.bytes),
                  settings.max_size == 0 ? "with no limit"
                                         : percent(stats.bytes, settings.max_size) + " of " +
                                               settings::size_to_text(settings.max_size)});
  if (stats.pending != 0) {
    rows.push_back({"Pending", to_string(stats.pending), "clkiln flush finishes them"});
  }
  return columns(rows, {1});
}

int print_statistics(const Invocation& invocation) {
  const settings::Settings& settings = invocation.settings.values;
  if (invocation.has("--json") && invocation.has("--prometheus"))
    throw UsageError("--json and --prometheus exclude each other");
  const bool zero = invocation.has("--zero");
  const store::Disk disk = zero ? cache_to_change(settings) : cache_to_read(settings);
  if (zero && disk.folder().writable()) store::Journal(disk.folder()).zero();
  if (invocation.has("--json")) {
    print_json(statistics_json(gather_statistics(disk), settings));
  } else if (invocation.has("--prometheus")) {
    print(statistics_as_metrics(gather_statistics(disk), settings));
  } else if (!zero) {
    print(statistics_text(gather_statistics(disk), settings));
  }
  return kSuccess;
}

}  // namespace

Command stats_command() {
  return {.name = "stats",
          .summary = "Count hits, misses and the time saved",
          .description =
              "The counters cover every process that has used this cache folder since "
              "they were last set to zero.",
          .examples = {"clkiln stats", "clkiln stats --json", "clkiln stats --zero"},
          .options = {{.name = "--zero",
                       .help = "Set the counters to zero; the entries stay",
                       .short_name = "-z"},
                      json_option(),
                      {.name = "--prometheus",
                       .help = "Print metrics, for node_exporter's text files"}},
          .run = print_statistics,
          .is_local = true};
}

}  // namespace clkiln::cli

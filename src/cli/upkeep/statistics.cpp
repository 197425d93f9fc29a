#include "cli/upkeep/statistics.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

std::map<std::string, std::uint64_t> hits_of_each_tier(const store::Totals& totals) {
  std::map<std::string, std::uint64_t> hits = totals.hits;
  for (const auto tier : {store::Tier::kMemory, store::Tier::kDisk, store::Tier::kRemote})
    hits.try_emplace(std::string(name_of(tier)));
  return hits;
}

std::map<std::string, double> seconds_lost(const store::Totals& totals) {
  std::map<std::string, double> lost;
  for (const auto& [reason, time] : totals.lost) lost[reason] = in_seconds(time);
  return lost;
}

/// Once it is printable, JSON escapes just what Prometheus does, and mends what is not UTF-8.
std::string label(std::string_view name, std::string_view value) {
  return base::concat(
      name, "=", Json(base::printable(value)).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

Statistics measure_cache(const store::Disk& disk) {
  Statistics stats;
  for (const store::Stored& stored : disk.list()) {
    if (stored.item == store::Item::kEntry) ++stats.entries;
    stats.bytes += stored.size;
  }
  return stats;
}

std::string totals_in_words(const store::Totals& totals) {
  std::string text = counted(store::sum_of(totals.hits), "hit", "hits") + ", " +
                     counted(totals.misses, "miss", "misses");
  if (const auto n = store::sum_of(totals.bypassed))
    text += ", " + counted(n, "bypass", "bypasses");
  if (totals.errors > 0) text += ", " + counted(totals.errors, "error", "errors");
  text += base::concat("; ", settings::rounded_duration(totals.saved), " saved");
  base::Duration lost{};
  for (const auto& [reason, time] : totals.lost) lost += time;
  if (lost.count() > 0)
    text += base::concat("; ", settings::rounded_duration(lost), " lost to bypasses");
  return text;
}

Json ahead_json(const explain::AheadCounts& ahead) {
  return {{"fetched", ahead.fetched}, {"compiled", ahead.compiled}, {"wasted", ahead.wasted}};
}

Json statistics_json(const Statistics& stats, const settings::Settings& settings) {
  const store::Totals& totals = stats.totals;
  return {{"hits", store::sum_of(totals.hits)},
          {"misses", totals.misses},
          {"bypassed", store::sum_of(totals.bypassed)},
          {"errors", totals.errors},
          {"entries", stats.entries},
          {"bytes", stats.bytes},
          {"hits_by_tier", hits_of_each_tier(totals)},
          {"bypassed_by_reason", totals.bypassed},
          {"seconds_saved", in_seconds(totals.saved)},
          {"seconds_lost_by_reason", seconds_lost(totals)},
          {"ahead", ahead_json(stats.ahead)},
          {"pending", stats.pending},
          {"max_size", settings.max_size},
          {"dir", settings.dir.string()},
          {"since", totals.since == base::Time() ? Json() : Json(base::timestamp(totals.since))}};
}

// The folder is a label, so that the caches of one host's users do not clash.
std::string statistics_as_metrics(const Statistics& stats, const settings::Settings& settings) {
  const std::string folder = label("dir", settings.dir.string());
  std::string text;
  const auto begin = [&](std::string_view name, std::string_view help) {
    text += fmt::format("# HELP clkiln_{0} {1}\n# TYPE clkiln_{0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge");
  };
  const auto add = [&](std::string_view name, std::string_view help, auto value) {
    begin(name, help);
    text += fmt::format("clkiln_{}{{{}}} {}\n", name, folder, value);
  };
  const auto add_each = [&](std::string_view name, std::string_view help, std::string_view by,
                            const auto& values) {
    begin(name, help);
    for (const auto& [which, value] : values)
      text += fmt::format("clkiln_{}{{{},{}}} {}\n", name, folder, label(by, which), value);
  };
  const store::Totals& totals = stats.totals;
  add_each("hits_total", "Builds that came from the cache.", "tier", hits_of_each_tier(totals));
  add("misses_total", "Builds that were compiled.", totals.misses);
  add_each("bypasses_total", "Builds that could not be cached.", "reason", totals.bypassed);
  add("errors_total", "Faults of the cache.", totals.errors);
  add("saved_seconds_total", "Time that hits have surely saved.", in_seconds(totals.saved));
  add_each("lost_seconds_total", "Time that bypassed builds took.", "reason", seconds_lost(totals));
  add("entries", "Entries on disk.", stats.entries);
  add("size_bytes", "The size of the cache.", stats.bytes);
  add("max_size_bytes", "Its limit, or 0 for none.", settings.max_size);
  add("pending_tasks", "Captures and uploads that are not done yet.", stats.pending);
  return text;
}

}  // namespace clkiln::cli

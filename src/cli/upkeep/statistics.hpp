// The counts that `stats` gives for a cache, and a report for one run.
#pragma once

#include "cli/json.hpp"
#include "core/store/disk.hpp"
#include "core/store/explain/work_ahead.hpp"

namespace clkiln::cli {

struct Statistics {
  store::Totals totals;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t pending = 0;
  explain::AheadCounts ahead;
};

/// With only the entries and the bytes.
Statistics measure_cache(const store::Disk& disk);

/// "2 hits, 1 miss; 3.2 s saved"
std::string totals_in_words(const store::Totals& totals);

Json ahead_json(const explain::AheadCounts& ahead);
Json statistics_json(const Statistics& stats, const settings::Settings& settings);
/// In Prometheus's text format.
std::string statistics_as_metrics(const Statistics& stats, const settings::Settings& settings);

}  // namespace clkiln::cli

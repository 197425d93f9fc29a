// Why a build was not a hit.
#pragma once

#include <string>
#include <vector>

#include "cli/explain/changed_line.hpp"
#include "cli/explain/differences.hpp"
#include "cli/explain/history.hpp"

namespace clkiln::cli {

struct Explanation {
  /// For scripts: "new", "changed", "evicted" and so on, or a bypass's id. Empty for a hit.
  std::string cause;
  std::vector<std::string> findings;
  std::string advice;  ///< Empty if there is nothing to do.
  bool advises_doctor = false;
  /// The earlier build that the findings speak of, and what differs from it.
  const History::PastBuild* nearest = nullptr;
  std::vector<Difference> differences;
};

/// `event` is one of the history's. The result points into both. `lines` says where a text changed.
Explanation explain_event(const store::Event& event, History& history,
                          ChangedLines* lines = nullptr);

}  // namespace clkiln::cli

// Why a build was not a hit.
#pragma once

#include <string>
#include <vector>

#include "core/store/explain/differences.hpp"
#include "core/store/explain/history.hpp"

namespace clkiln::explain {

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

/// Says which line of a source or a header has changed between two keys, if it can.
using FindLine = std::function<std::optional<std::string>(const Difference&, const key::Key& before,
                                                          const key::Key& after)>;

/// `event` is one of the history's, unless it is no miss. The result points into both.
Explanation explain_event(const store::Event& event, History& history,
                          const FindLine& find_line = {});

}  // namespace clkiln::explain

#pragma once

#include "cli/explain/builds.hpp"

namespace clkiln::cli {

enum class Listed {
  kFew,     ///< All of a short run; of a long one, the costliest misses of each cause.
  kMisses,  ///< All that were no hits.
  kAll,
};

/// A run, for people.
std::string run_text(const RunEvents& run, Builds& builds, Listed listed);

}  // namespace clkiln::cli

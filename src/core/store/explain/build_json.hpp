// A build as `explain --json`, a run's report and the log give it.
#pragma once

#include "core/store/explain/explanation.hpp"

namespace clkiln::explain {

std::vector<std::string> kernels_of(const store::Event& event);
/// Its kernels, or else its name.
std::string program_of(const store::Event& event);

/// One line. `ahead` is as WorkAhead::behind gives it.
std::string build_json(const store::Event& event, const Explanation& explanation,
                       std::string_view ahead = {});

}  // namespace clkiln::explain

// Under which conditions a compile's result is that of another request with the same key.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nvrtc/build/observation.hpp"
#include "nvrtc/entry.hpp"
#include "nvrtc/request.hpp"
#include "settings/settings.hpp"

namespace clkiln::nvrtc {

/// All that a compile has given.
struct Result {
  Outputs outputs;
  std::map<std::string, std::string> lowered_names;
};

/// For a compile that began at `start`. Throws key::Bypass and TouchedInput.
Facts note_facts(const Request& request, const Reading& reading,
                 const std::vector<TriedPath>& tried, const Result& result, base::Time start,
                 const settings::Settings& settings);

/// NVRTC takes the program for a header of its name, and opens no file for that.
bool may_include_itself(const Facts& facts, const Request& request);

/// In words, the first condition that does not hold for this request. Nothing if all do.
std::optional<std::string> failed_condition(const Facts& facts, const Request& request,
                                            const Reading& reading,
                                            const settings::Settings& settings);

/// With this request's own paths, for which the conditions hold.
std::string log_for(const Facts& facts, const Request& request, const Reading& reading);

}  // namespace clkiln::nvrtc

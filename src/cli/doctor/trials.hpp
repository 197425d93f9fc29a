#pragma once

#include "cli/doctor/checkup.hpp"
#include "cli/json.hpp"

namespace clkiln::cli {

/// Runs the hidden `trial` command, with a scratch cache and none of the user's remotes.
class Trials {
 public:
  Trials(const settings::Settings& settings, const base::Path& scratch);

  /// Gives its report. One with an "error" says what the driver did instead.
  [[nodiscard]] Json run(const std::vector<std::string>& arguments) const {
    return run_behind({}, arguments);
  }
  /// The same under `clkiln run`.
  [[nodiscard]] Json run_cached(const std::vector<std::string>& arguments) const;

  void empty_cache() const;
  /// After two builds since then: whether they were a miss and a hit, or why not.
  [[nodiscard]] Check outcome(const char* topic, const std::string& name,
                              const std::string& advice) const;

 private:
  [[nodiscard]] Json run_behind(std::vector<std::string> words,
                                const std::vector<std::string>& arguments) const;

  base::Path report_path_;
  settings::Settings settings_;
};

}  // namespace clkiln::cli

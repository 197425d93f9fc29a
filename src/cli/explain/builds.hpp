// The builds on record, explained with all that the command can read.
#pragma once

#include "cli/explain/changed_line.hpp"
#include "cli/json.hpp"
#include "cli/upkeep/entries.hpp"
#include "core/store/explain/build_json.hpp"

namespace clkiln::cli {

/// Those of one run, oldest first.
using RunEvents = std::vector<const store::Event*>;

class Builds {
 public:
  Builds(const store::Disk& disk, store::Records records, const settings::Settings& settings)
      : history_(disk, std::move(records), [&disk] { return builds_in_entries(disk); }),
        changed_(disk, settings.dump) {}

  [[nodiscard]] const explain::History& history() const { return history_; }

  // These take one of the history's events.
  explain::Explanation explanation_of(const store::Event& event) {
    return explain_event(event, history_, std::bind_front(&ChangedLines::first_in, &changed_));
  }
  Json json_of(const store::Event& event) {
    return Json::parse(build_json(event, explanation_of(event), history_.ahead().behind(event)));
  }

 private:
  explain::History history_;
  ChangedLines changed_;
};

}  // namespace clkiln::cli

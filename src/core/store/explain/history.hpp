// The builds before a miss, searched for the one that explains it.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/store/disk.hpp"
#include "core/store/explain/work_ahead.hpp"
#include "core/store/journal.hpp"

namespace clkiln::explain {

/// Each question takes about the same time, however long the history is.
class History {
 public:
  /// A build whose key is known field by field.
  struct PastBuild {
    key::Key key;
    base::Time time;
    const store::Event* event = nullptr;  ///< Null if only its entry is left.
    std::string kernels;
    bool may_lack_headers = false;
    base::Digest program{};  ///< Of its source or IL, or of a link's inputs.
    base::Digest options{};
    std::vector<base::Digest> digests;  ///< One for each field, sorted.
  };

  /// Entries tell of builds that the journal has forgotten, or that another machine made.
  using ReadEntries = std::function<std::vector<PastBuild>()>;

  History(const store::Disk& disk, store::Records records, ReadEntries read_entries = {});
  History(const History&) = delete;
  History& operator=(const History&) = delete;

  [[nodiscard]] const store::Records& records() const { return records_; }
  /// Oldest first.
  [[nodiscard]] const std::vector<store::Event>& events() const { return records_.events; }
  [[nodiscard]] const WorkAhead& ahead() const { return ahead_; }

  // Each of these takes an element of `events`.

  /// The last event before `miss` that says whether its key was in the cache. Null if none does.
  [[nodiscard]] const store::Event* last_event_before(const store::Event& miss) const;
  /// The last miss of the same key before this one. Null if there is none.
  [[nodiscard]] const store::Event* last_miss_before(const store::Event& miss) const;
  /// The build that an error concerns. Null if there is none.
  [[nodiscard]] const store::Event* build_behind(const store::Event& error) const;
  /// With the headers that the journal has left out, if its entry has them. This and `nearest_to`
  /// read entries the first time.
  const PastBuild& build_of(const store::Event& miss);
  /// Among the recent builds of the same program, the one that differs least; or else among those
  /// of the same kernels in another run. A remote's key note counts as such a build. Null if there
  /// is none.
  const PastBuild* nearest_to(const store::Event& miss);
  /// For how many runs in a row, up to that of `miss` and up to ten, its kernels have only ever
  /// missed, each time with a value of this field that was never seen before.
  std::size_t runs_with_a_new(std::string_view field, const store::Event& miss);

 private:
  /// Oldest first, and those that are only entries before the journal's.
  using Builds = std::vector<const PastBuild*>;

  void gather_builds();
  void gather_entries();
  void add(PastBuild build);
  const PastBuild* nearest_here(const PastBuild& missed);

  const store::Disk& disk_;
  store::Records records_;
  ReadEntries read_entries_;
  WorkAhead ahead_{records_};
  std::deque<PastBuild> notes_;
  std::map<base::Digest, std::vector<const store::Event*>> by_key_;
  std::deque<PastBuild> builds_;
  std::map<const store::Event*, const PastBuild*> by_event_;
  std::map<base::Digest, Builds> by_program_;
  std::map<std::pair<base::Digest, base::Digest>, Builds> by_program_and_options_;
  std::map<std::string, Builds> by_kernels_;
  /// By run, application, kernels and field.
  std::map<std::tuple<std::string, std::string, std::string, std::string>, std::size_t> streaks_;
};

}  // namespace clkiln::explain

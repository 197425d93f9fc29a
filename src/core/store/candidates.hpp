// Where an input shows only during the compile, a key has several entries side by side, its
// candidates. Each cache and each remote numbers them for itself, and one travels as number 0.
#pragma once

#include <functional>

#include "core/store/entry.hpp"

namespace clkiln::store {

inline constexpr unsigned kMostCandidates = 8;

/// The key under which a candidate lies, and what lies there now.
struct CandidatePlace {
  key::Key key;
  EntryPtr present;

  /// Whether that serves the same builds.
  [[nodiscard]] bool holds_the_like_of(const Entry& entry) const {
    return present && present->conditions == entry.conditions;
  }
};

/// That of the candidate with the same conditions, or else the first that is free, or else that of
/// the oldest. An entry with no conditions has one place. `find` gives null for a free one.
CandidatePlace place_for(const Entry& entry,
                         const std::function<EntryPtr(const base::Digest&)>& find);

/// Whether the entry may lie under this key.
bool is_place_for(const Entry& entry, const base::Digest& key);

}  // namespace clkiln::store

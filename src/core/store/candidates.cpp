#include "core/store/candidates.hpp"

namespace clkiln::store {

CandidatePlace place_for(const Entry& entry,
                         const std::function<EntryPtr(const base::Digest&)>& find) {
  if (!entry.conditions) return {entry.key, find(entry.key.digest)};
  CandidatePlace oldest;
  for (unsigned number = 0; number < kMostCandidates; ++number) {
    CandidatePlace place{key::candidate_key(entry.key.fields, number)};
    place.present = find(place.key.digest);
    if (!place.present || place.holds_the_like_of(entry)) return place;
    if (!oldest.present || place.present->created < oldest.present->created) oldest = place;
  }
  return oldest;
}

bool is_place_for(const Entry& entry, const base::Digest& key) {
  for (unsigned number = 1; entry.conditions && number < kMostCandidates; ++number) {
    if (key::candidate_key(entry.key.fields, number).digest == key) return true;
  }
  return entry.key.digest == key;
}

}  // namespace clkiln::store

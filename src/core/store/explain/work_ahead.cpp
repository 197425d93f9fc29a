#include "core/store/explain/work_ahead.hpp"

#include "base/text.hpp"

namespace clkiln::explain {

AheadCounts& AheadCounts::operator+=(const AheadCounts& more) {
  fetched += more.fetched;
  compiled += more.compiled;
  wasted += more.wasted;
  return *this;
}

std::string AheadCounts::text() const {
  if (fetched + compiled == 0) return "";
  return base::concat(std::to_string(fetched), " fetched, ", std::to_string(compiled),
                      " compiled, ", std::to_string(wasted), " wasted");
}

WorkAhead::WorkAhead(const store::Records& records, base::Time since) {
  using Kind = store::Remark::Kind;
  std::map<std::pair<std::string_view, base::Digest>, Kind> unused;
  for (const store::Remark& remark : records.remarks) {
    const bool is_fetch = remark.kind == Kind::kFetchedAhead;
    if ((!is_fetch && remark.kind != Kind::kCompiledAhead) || remark.time < since) continue;
    by_run_[remark.run] += {is_fetch ? 1U : 0U, is_fetch ? 0U : 1U, 1};
    unused[{remark.run, remark.key}] = remark.kind;
  }
  for (const store::Event& event : records.events) {
    if (event.outcome != store::Outcome::kHit) continue;
    if (const auto guess = unused.extract({event.run, event.key.digest})) {
      uses_[&event] = guess.mapped();
      --by_run_[event.run].wasted;
    }
  }
}

std::string_view WorkAhead::behind(const store::Event& event) const {
  const auto use = uses_.find(&event);
  if (use == uses_.end()) return "";
  return use->second == store::Remark::Kind::kFetchedAhead ? "fetched" : "compiled";
}

AheadCounts WorkAhead::of_run(std::string_view run) const {
  const auto counts = by_run_.find(run);
  return counts == by_run_.end() ? AheadCounts() : counts->second;
}

AheadCounts WorkAhead::in_all() const {
  AheadCounts all;
  for (const auto& [run, counts] : by_run_) all += counts;
  return all;
}

}  // namespace clkiln::explain

// What was fetched or compiled ahead, and whether its run then used it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/store/journal.hpp"

namespace clkiln::explain {

struct AheadCounts {
  std::uint64_t fetched = 0;
  std::uint64_t compiled = 0;
  std::uint64_t wasted = 0;  ///< Of both.

  AheadCounts& operator+=(const AheadCounts& more);
  /// "30 fetched, 3 compiled, 1 wasted"; empty if nothing was done.
  [[nodiscard]] std::string text() const;
};

class WorkAhead {
 public:
  /// `records` must outlive it.
  explicit WorkAhead(const store::Records& records, base::Time since = {});

  /// "fetched" or "compiled" for the hit that used a guess; else empty.
  [[nodiscard]] std::string_view behind(const store::Event& event) const;
  [[nodiscard]] AheadCounts of_run(std::string_view run) const;
  [[nodiscard]] AheadCounts in_all() const;

 private:
  std::map<const store::Event*, store::Remark::Kind> uses_;
  std::map<std::string_view, AheadCounts> by_run_;
};

}  // namespace clkiln::explain

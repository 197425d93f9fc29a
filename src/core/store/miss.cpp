#include "core/store/miss.hpp"

#include <algorithm>

namespace clkiln::store {
namespace {

/// In the order of MissReason.
constexpr auto kMissIds = std::to_array<std::string_view>(
    {"", "build-failed", "capture-pending", "damaged-entry", "refused-entry", "recache",
     "read-only", "header-changed-during-compile", "not-storable", "other-device-missed",
     "remote-not-trusted", "remote-unavailable", "unsigned-entry", "altered-entry", "renamed-entry",
     "untrusted-signer", "changed"});

}  // namespace

std::string_view id_of(MissReason reason) {
  return kMissIds.at(static_cast<std::size_t>(reason));
}

MissReason miss_reason_from(std::string_view id) {
  const auto found = std::ranges::find(kMissIds, id);
  return found == kMissIds.end() ? MissReason::kNone
                                 : static_cast<MissReason>(found - kMissIds.begin());
}

}  // namespace clkiln::store

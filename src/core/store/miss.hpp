#pragma once

#include <string>
#include <string_view>

namespace clkiln::store {

/// What is known about a miss beyond its key.
enum class MissReason {
  kNone,
  kFailed,
  kPending,
  kDamaged,
  kRefused,
  kRecache,
  kReadOnly,
  kHeaderChanged,
  kNotStorable,
  kOtherDevice,
  kNoTrust,
  kRemoteFailed,
  kUnsigned,
  kAltered,
  kRenamed,
  kStranger,
  kInputChanged,  ///< The key has candidates, but the conditions of none of them hold.
};
inline constexpr MissReason kLastMissReason = MissReason::kInputChanged;

/// Stable: it is in the journal and in JSON. Empty for kNone.
std::string_view id_of(MissReason reason);
/// kNone for an id from a later release.
MissReason miss_reason_from(std::string_view id);

struct Miss {
  MissReason reason = MissReason::kNone;
  std::string detail;

  [[nodiscard]] bool is_explained() const { return reason != MissReason::kNone; }
};

}  // namespace clkiln::store

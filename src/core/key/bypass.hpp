#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace clkiln::key {

/// Why a build goes to the driver uncached.
enum class Reason {
  kComputedInclude,
  kTimeMacro,
  kFileOption,
  kUnreadableInclude,
  kTooLarge,
  kDriverEnvironment,
  kUnknownDriver,
  kRefusedBinary,
  kUncachedInput,
  kUnsupportedCall,
  kInternalError,
};

struct ReasonText {
  Reason reason;
  std::string_view id;  ///< Stable: it is in the journal and in JSON.
  std::string_view cause;
  std::string_view advice;
};

const ReasonText& text_of(Reason reason);
/// Null for an id from another release.
const ReasonText* find_reason(std::string_view id);

/// Thrown where a build cannot be cached safely. `what()` is the particular: the directive, the
/// option, the file.
class Bypass : public base::Error {
 public:
  Bypass(Reason reason, const std::string& detail) : base::Error(detail), reason_(reason) {}
  [[nodiscard]] Reason reason() const { return reason_; }

 private:
  Reason reason_;
};

}  // namespace clkiln::key

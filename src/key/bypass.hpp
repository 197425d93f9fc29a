#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace clkiln::key {

/// Why a build goes to the driver uncached.
struct Reason {
  std::string_view id;  ///< Stable: it is in the journal and in JSON.
  std::string_view cause;
  std::string_view way_out;
};

namespace reasons {
inline constexpr Reason kComputedInclude{"computed-include", "a macro names an included file",
                                         "write the file's name in the directive"};
inline constexpr Reason kTimeMacro{"time-macro", "the code depends on the time of the compile",
                                   "remove __DATE__, __TIME__ and __TIMESTAMP__"};
inline constexpr Reason kFileOption{"file-option", "an option may read or write a file",
                                    "use -I and #include, or drop the option"};
inline constexpr Reason kUnreadableInclude{"unreadable-include",
                                           "an include leads to something that cannot be read",
                                           "make it a readable, regular file"};
inline constexpr Reason kTooLarge{"too-large", "the program is past one of clkiln's limits",
                                  "split the program"};
inline constexpr Reason kDriverEnvironment{
    "driver-environment", "the driver's variables hide what it will compile",
    "unset the variable, or set it before the application starts and leave it"};
inline constexpr Reason kStaleDriverCache{"stale-driver-cache",
                                          "the driver's own cache may answer with old code",
                                          "pass a -D option instead of asking __has_include"};
inline constexpr Reason kUnknownDriver{"unknown-driver", "the driver's library cannot be found",
                                       "load the driver through an ICD loader"};
inline constexpr Reason kRefusedBinary{"refused-binary", "the driver refuses its own binaries",
                                       "update the driver, or retry with mode recache"};
inline constexpr Reason kUncachedInput{
    "uncached-input", "an input of the link has no key",
    "see why that input was bypassed, or compile it from source"};
inline constexpr Reason kUnsupportedCall{
    "unsupported-call", "only the driver can answer this call exactly", "none is needed"};
}  // namespace reasons

std::span<const Reason> all_reasons();
/// Null for an id from a later release.
const Reason* find_reason(std::string_view id);

/// Thrown where a build cannot be cached safely. `what()` is the particular: the directive, the
/// option, the file.
class Bypass : public std::runtime_error {
 public:
  Bypass(const Reason& reason, const std::string& detail)
      : std::runtime_error(detail), reason_(&reason) {}
  [[nodiscard]] const Reason& reason() const { return *reason_; }

 private:
  const Reason* reason_;
};

}  // namespace clkiln::key

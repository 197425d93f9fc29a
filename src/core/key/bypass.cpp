#include "core/key/bypass.hpp"

#include <algorithm>
#include <array>

namespace clkiln::key {
namespace {

constexpr auto kReasons = std::to_array<ReasonText>({
    {Reason::kComputedInclude, "computed-include",
     "only the driver can tell which file is included", "write the file's name in the directive"},
    {Reason::kTimeMacro, "time-macro", "the code depends on the time of the compile",
     "remove __DATE__, __TIME__ and __TIMESTAMP__, or set ignore_time_macros"},
    {Reason::kFileOption, "file-option", "an option may read or write a file",
     "use -I and #include, or drop the option"},
    {Reason::kUnreadableInclude, "unreadable-include",
     "an include leads to something that cannot be read", "make it a readable, regular file"},
    {Reason::kTooLarge, "too-large", "the program is past one of clkiln's limits",
     "split the program"},
    {Reason::kDriverEnvironment, "driver-environment",
     "the driver's environment changes the compile in a way that clkiln cannot follow",
     "unset the variable, or set it before the application starts and leave it"},
    {Reason::kUnknownDriver, "unknown-driver",
     "the driver's library or its compiler cannot be found",
     "load the driver through an ICD loader, and put its compiler on the library path"},
    {Reason::kRefusedBinary, "refused-binary", "the driver refuses its own binaries",
     "update the driver, or retry with mode recache"},
    {Reason::kUncachedInput, "uncached-input", "an input of the link is not cached",
     "see why that input was bypassed, or compile it from source"},
    {Reason::kUnsupportedCall, "unsupported-call", "only the driver can answer this call exactly",
     "nothing needs to be done"},
    {Reason::kInternalError, "internal-error", "clkiln could not look the build up",
     "run clkiln doctor"},
});

}  // namespace

const ReasonText& text_of(Reason reason) {
  return *std::ranges::find(kReasons, reason, &ReasonText::reason);
}

const ReasonText* find_reason(std::string_view id) {
  const auto found = std::ranges::find(kReasons, id, &ReasonText::id);
  return found == kReasons.end() ? nullptr : &*found;
}

}  // namespace clkiln::key

#include "key/bypass.hpp"

#include <algorithm>
#include <array>

namespace clkiln::key {

std::span<const Reason> all_reasons() {
  using namespace reasons;
  static constexpr std::array kAll = {kComputedInclude,   kTimeMacro,      kFileOption,
                                      kUnreadableInclude, kTooLarge,       kDriverEnvironment,
                                      kStaleDriverCache,  kUnknownDriver,  kRefusedBinary,
                                      kUncachedInput,     kUnsupportedCall};
  return kAll;
}

const Reason* find_reason(std::string_view id) {
  const std::span<const Reason> all = all_reasons();
  const auto found = std::ranges::find(all, id, &Reason::id);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace clkiln::key

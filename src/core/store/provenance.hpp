#pragma once

#include <cstdint>

namespace clkiln::store {

/// Whose work an item is. That is decided when it is made or arrives, and no later setting changes
/// it. The numbers are stored.
enum class Provenance : std::uint8_t {
  /// It came with no signature of a trusted key, or was made here from such code.
  kUntrusted,
  kOwn,  ///< A host signs nothing else.
  kTrusted,
};

/// For an entry or a supplement.
bool is_untrusted(const auto& item) {
  return item.provenance == Provenance::kUntrusted;
}

}  // namespace clkiln::store

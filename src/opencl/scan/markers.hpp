// Random names that frameworks add to a source, only so that no cache will know it again.
#pragma once

#include <optional>
#include <string_view>

namespace clkiln::scan {

struct Marker {
  std::string_view prefix;  ///< Of the name.
  std::string_view random;  ///< The rest of the name, where it stands in the source.
};

/// Only one that ends the source, and whose name the source has nowhere else.
std::optional<Marker> find_marker(std::string_view source);
/// The source up to the random part of its marker, or all of it.
std::string_view before_random_part(std::string_view source);

}  // namespace clkiln::scan

// What leaves a host: an entry, a supplement, a recording, an order, an index or a key note, with
// its name and its signature. A remote holds one under each key, and a bundle is a row of them.
// docs/dev/formats.md gives the layout.
#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/digest.hpp"

namespace clkiln::remote {

inline constexpr base::Format kParcelFormat{"CLKILN-P", 1};

struct Parcel {
  enum class Kind { kEntry, kRecording, kSupplement, kOrder, kIndex, kKeyNote };

  Kind kind = Kind::kEntry;
  base::Digest key{};
  std::string content;
  std::string signature;    ///< Empty if it is unsigned.
  bool is_trusted = false;  ///< Trust::open says so. It is not encoded.

  /// What the signature is of. It covers the kind and the key, so that neither can be swapped.
  [[nodiscard]] std::string signed_message() const;
};

std::string encode_parcel(const Parcel& parcel);
/// Throws base::FormatError. Checks no signature.
Parcel decode_parcel(std::string_view bytes);

}  // namespace clkiln::remote

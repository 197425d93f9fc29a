#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/shared_text.hpp"

namespace clkiln::base {

/// Bytes that stay compressed until they are needed.
class Packed {
 public:
  /// The values are zstd's levels, low because an application waits for them on a miss. The first
  /// has no entropy coding and no short matches: machine code is a quarter larger, and unpacks in
  /// under three quarters of the time.
  enum class Aim { kSpeed = -1, kSize = 1 };

  Packed() = default;
  explicit Packed(std::string_view plain, Aim aim = Aim::kSpeed);

  /// Copies nothing: `owner` holds the reader's bytes, or else they must outlive the result. Throws
  /// FormatError if they would unpack to more than `limit`.
  static Packed read(Reader& reader, std::size_t limit, SharedText owner = {});
  void write(Writer& writer) const;

  /// Throws FormatError.
  [[nodiscard]] std::string unpack() const;

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t packed_size() const { return packed_.size(); }

 private:
  std::size_t size_ = 0;
  SharedText owner_;
  std::string_view packed_;
};

}  // namespace clkiln::base

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace clkiln::base {

/// Bytes that stay compressed until they are needed.
class Packed {
 public:
  Packed() = default;
  explicit Packed(std::string_view plain);

  /// Throws FormatError if the bytes would unpack to more than `limit`.
  static Packed read(Reader& reader, std::size_t limit);
  void write(Writer& writer) const;

  /// Throws FormatError.
  [[nodiscard]] std::string unpack() const;

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t packed_size() const { return packed_.size(); }

 private:
  std::size_t size_ = 0;
  std::string packed_;
};

}  // namespace clkiln::base

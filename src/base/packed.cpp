#include "base/packed.hpp"

#include <zstd.h>

#include "base/text.hpp"

namespace clkiln::base {

Packed::Packed(std::string_view plain) : size_(plain.size()) {
  if (plain.empty()) return;
  constexpr int kLevel = 1;  // The application waits for this on a miss.
  packed_.resize(ZSTD_compressBound(plain.size()));
  const std::size_t size =
      ZSTD_compress(packed_.data(), packed_.size(), plain.data(), plain.size(), kLevel);
  if (ZSTD_isError(size) != 0) {
    throw std::runtime_error(concat("cannot compress: ", ZSTD_getErrorName(size)));
  }
  packed_.resize(size);
  packed_.shrink_to_fit();
}

Packed Packed::read(Reader& reader, std::size_t limit) {
  Packed packed;
  packed.size_ = reader.number();
  if (packed.size_ > limit) {
    throw FormatError("it would unpack to more than " + std::to_string(limit) + " bytes");
  }
  packed.packed_ = reader.text();
  return packed;
}

void Packed::write(Writer& writer) const {
  writer.number(size_).text(packed_);
}

std::string Packed::unpack() const {
  if (empty()) return {};
  if (ZSTD_getFrameContentSize(packed_.data(), packed_.size()) == size_) {
    std::string plain(size_, '\0');
    if (ZSTD_decompress(plain.data(), size_, packed_.data(), packed_.size()) == size_) return plain;
  }
  throw FormatError("it does not unpack");
}

}  // namespace clkiln::base

#include "base/packed.hpp"

#include <zstd.h>
#include <zstd_errors.h>

#include <memory>
#include <new>

#include "base/text.hpp"

namespace clkiln::base {
namespace {

constexpr int kShortestMatch = 7;  // The most that zstd takes.

}  // namespace

Packed::Packed(std::string_view plain, Aim aim) : size_(plain.size()) {
  if (plain.empty()) return;
  std::string frame(ZSTD_compressBound(plain.size()), '\0');
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> packer(ZSTD_createCCtx(),
                                                                    ZSTD_freeCCtx);
  if (!packer) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(packer.get(), ZSTD_c_compressionLevel, static_cast<int>(aim));
  // Unpacking takes its time for each match, so short ones are not worth their bytes.
  if (aim == Aim::kSpeed) ZSTD_CCtx_setParameter(packer.get(), ZSTD_c_minMatch, kShortestMatch);
  const std::size_t size =
      ZSTD_compress2(packer.get(), frame.data(), frame.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) {
    throw Error(concat("cannot compress: ", ZSTD_getErrorName(size)));
  }
  owner_ = frame.substr(0, size);
  packed_ = owner_;
}

Packed Packed::read(Reader& reader, std::size_t limit, SharedText owner) {
  Packed packed;
  packed.size_ = reader.number();
  if (packed.size_ > limit) {
    throw FormatError("it would unpack to more than " + std::to_string(limit) + " bytes");
  }
  packed.packed_ = reader.text();
  packed.owner_ = std::move(owner);
  return packed;
}

void Packed::write(Writer& writer) const {
  writer.number(size_).text(packed_);
}

std::string Packed::unpack() const {
  if (empty()) return {};
  if (ZSTD_getFrameContentSize(packed_.data(), packed_.size()) == size_) {
    std::string plain(size_, '\0');
    const std::size_t size = ZSTD_decompress(plain.data(), size_, packed_.data(), packed_.size());
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (size == size_) return plain;
  }
  throw FormatError("it does not unpack");
}

}  // namespace clkiln::base

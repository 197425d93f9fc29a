#include "base/packed.hpp"

#include <zstd.h>

#include <new>

#include "base/heap.hpp"
#include "base/spare.hpp"
#include "base/text.hpp"

namespace clkiln::base {
namespace {

struct FreeDecoder {
  void operator()(ZSTD_DCtx* decoder) const { ZSTD_freeDCtx(decoder); }
};

Spare<ZSTD_DCtx, FreeDecoder> spare_decoder;

std::size_t decompress(std::string_view frame, std::string& plain) {
  auto decoder = spare_decoder.take();
  if (!decoder) decoder.reset(ZSTD_createDCtx());
  if (!decoder) throw std::bad_alloc();
  const std::size_t size =
      ZSTD_decompressDCtx(decoder.get(), plain.data(), plain.size(), frame.data(), frame.size());
  spare_decoder.keep(std::move(decoder));
  return size;
}

}  // namespace

Packed::Packed(std::string_view plain, Aim aim) : size_(plain.size()) {
  if (plain.empty()) return;
  std::string frame(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t size =
      ZSTD_compress(frame.data(), frame.size(), plain.data(), plain.size(), static_cast<int>(aim));
  if (ZSTD_isError(size) != 0) {
    throw std::runtime_error(concat("cannot compress: ", ZSTD_getErrorName(size)));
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

std::string Packed::unpack(std::string room) const {
  if (empty()) return {};
  if (ZSTD_getFrameContentSize(packed_.data(), packed_.size()) == size_) {
    if (room.capacity() < size_) room = string_with_room(size_);
    room.resize(size_);
    if (decompress(packed_, room) == size_) return room;
  }
  throw FormatError("it does not unpack");
}

}  // namespace clkiln::base

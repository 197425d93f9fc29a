#include "base/bytes.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace clkiln::base {
namespace {
constexpr std::size_t kNumberSize = 8;
}

Writer& Writer::number(std::uint64_t value) {
  std::array<char, kNumberSize> encoded{};
  for (std::size_t i = 0; i < kNumberSize; ++i) encoded[i] = static_cast<char>(value >> (8 * i));
  return raw({encoded.data(), encoded.size()});
}

Writer& Writer::text(std::string_view value) {
  return number(value.size()).raw(value);
}

Writer& Writer::optional_text(const std::optional<std::string>& value) {
  return value ? number(1).text(*value) : number(0);
}

Writer& Writer::digest(const Digest& value) {
  return raw({reinterpret_cast<const char*>(value.data()), value.size()});
}

Writer& Writer::raw(std::string_view value) {
  bytes_.append(value);
  return *this;
}

std::uint64_t Reader::number() {
  const std::string_view encoded = raw(kNumberSize);
  std::uint64_t value = 0;
#pragma GCC unroll 8  // It then becomes one load.
  for (std::size_t i = 0; i < kNumberSize; ++i) {
    value |= std::uint64_t{static_cast<unsigned char>(encoded[i])} << (8 * i);
  }
  return value;
}

std::size_t Reader::count() {
  const std::uint64_t value = number();
  if (value > rest_.size() / kNumberSize) throw FormatError("a list is longer than its bytes");
  return value;
}

Duration Reader::duration() {
  constexpr std::uint64_t kLongest = (std::uint64_t{1} << 62U) - 1;
  return Duration(std::min(number(), kLongest));
}

std::string_view Reader::text() {
  return raw(number());
}

std::optional<std::string> Reader::optional_text() {
  if (number() == 0) return std::nullopt;
  return std::string(text());
}

Digest Reader::digest() {
  Digest value{};
  std::ranges::copy(raw(value.size()), value.begin());
  return value;
}

std::string_view Reader::raw(std::size_t size) {
  if (size > rest_.size()) throw FormatError("it is cut short");
  const std::string_view value = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return value;
}

std::string seal(const Format& format, std::string_view body) {
  Writer writer;
  writer.raw(format.magic).number(format.version).raw(body);
  return writer.number(checksum(writer.bytes())).take();
}

std::string_view unseal(const Format& format, std::string_view bytes) {
  const std::size_t head_size = format.magic.size() + kNumberSize;
  if (bytes.empty()) throw FormatError("it is empty");
  if (bytes.size() < head_size + kNumberSize) throw FormatError("it is cut short");
  Reader reader(bytes);
  if (reader.raw(format.magic.size()) != format.magic) {
    throw FormatError("it is another kind of file");
  }
  const std::uint64_t version = reader.number();
  const std::string_view body = reader.raw(bytes.size() - head_size - kNumberSize);
  if (reader.number() != checksum(bytes.substr(0, head_size + body.size()))) {
    throw FormatError("its checksum is wrong");
  }
  if (version == 0 || version > format.version) {
    throw FormatError("it has format version " + std::to_string(version) +
                      ", which needs a later clkiln");
  }
  return body;
}

std::uint64_t version_of(std::string_view sealed) {
  return Reader(sealed.substr(sizeof(std::uint64_t))).number();
}

std::uint64_t checksum(std::string_view bytes) {
  return XXH3_64bits(bytes.empty() ? "" : bytes.data(), bytes.size());
}

}  // namespace clkiln::base

#include "key/marks.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace clkiln::key {
namespace {

// Operators work on each of a vector's elements, and a comparison gives all ones or all zeros.
using Block = char __attribute__((vector_size(16)));
using Halves = std::uint64_t __attribute__((vector_size(16)));

constexpr std::size_t kLookAhead = 2;

Block block_at(const char* bytes) {
  Block block;
  std::memcpy(&block, bytes, sizeof block);
  return block;
}

/// The place of the first mark in a block, or the block's size. Reads kLookAhead bytes past it.
inline std::size_t first_mark(const char* bytes) {
  const Block first = block_at(bytes);
  const Block second = block_at(bytes + 1);
  const Block third = block_at(bytes + 2);
  // "#define", "#if" and its kin, and all with an "e" but "#embed".
  const auto names_no_file =
      (second == 'd') | ((second == 'i') & (third == 'f')) | ((second == 'e') & (third != 'm'));
  const auto marks = ((first == '#') & ~names_no_file) | ((first == '%') & (second == ':')) |
                     ((first == '_') & (second == '_')) |
                     ((first == '.') & ((second == 'i') | (second == 'I')));
  const auto halves = std::bit_cast<Halves>(marks);
  if ((halves[0] | halves[1]) == 0) return sizeof(Block);
  const auto zero_bytes = [](std::uint64_t half) -> std::size_t {
    const bool is_little = std::endian::native == std::endian::little;
    return (is_little ? std::countr_zero(half) : std::countl_zero(half)) / 8;
  };
  return halves[0] != 0 ? zero_bytes(halves[0]) : sizeof halves[0] + zero_bytes(halves[1]);
}

}  // namespace

std::size_t find_mark(std::string_view text, std::size_t from) {
  std::array<char, sizeof(Block) + kLookAhead> padded{};
  for (; from < text.size(); from += sizeof(Block)) {
    const char* bytes = text.data() + from;
    if (text.size() - from < padded.size()) {
      padded = {};
      text.copy(padded.data(), padded.size(), from);
      bytes = padded.data();
    }
    if (const std::size_t place = first_mark(bytes); place < sizeof(Block)) return from + place;
  }
  return std::string_view::npos;
}

}  // namespace clkiln::key

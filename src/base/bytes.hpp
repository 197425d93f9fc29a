// The encoding that all of clkiln's stored formats and messages are built from: little-endian
// 64-bit numbers and length-prefixed strings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/time.hpp"

namespace clkiln::base {

class Writer {
 public:
  Writer& number(std::uint64_t value);
  Writer& text(std::string_view value);
  Writer& optional_text(const std::optional<std::string>& value);
  Writer& digest(const Digest& value);
  /// Appends bytes with no length before them.
  Writer& raw(std::string_view value);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Every method throws FormatError rather than read past the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number();
  /// The length of a list whose items take at least eight bytes each.
  std::size_t count();
  /// A number of nanoseconds, small enough to add to another.
  Duration duration();
  std::string_view text();
  std::optional<std::string> optional_text();
  Digest digest();
  std::string_view raw(std::size_t size);

  template <class Enum>
  Enum choice(Enum last) {
    const std::uint64_t value = number();
    if (value > static_cast<std::uint64_t>(last)) throw FormatError("a value is out of range");
    return static_cast<Enum>(value);
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

/// Names a kind of file and the version of its layout.
struct Format {
  std::string_view magic;  ///< Eight bytes.
  std::uint64_t version;
};

/// Magic, version, `body`, and a checksum of the three.
std::string seal(const Format& format, std::string_view body);
/// The body of what `seal` made. Throws FormatError, which names the damage.
std::string_view unseal(const Format& format, std::string_view bytes);

/// The version of what `unseal` has accepted.
std::uint64_t version_of(std::string_view sealed);

/// XXH3. Finds accidents; it is no defence against a forger.
std::uint64_t checksum(std::string_view bytes);

}  // namespace clkiln::base

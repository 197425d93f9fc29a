#pragma once

#include <string>

#include "base/bytes.hpp"

namespace clkiln::os {

/// How a thread does floating-point arithmetic. A compiler that folds constants there does it the
/// same way. The numbers are stored, and are the same on every processor.
struct FloatMode {
  enum class Rounding { kToNearest, kDownward, kUpward, kTowardZero };

  Rounding rounding = Rounding::kToNearest;
  bool flushes_results = false;  ///< Subnormal ones become zero.
  bool flushes_operands = false;

  bool operator==(const FloatMode&) const = default;

  /// That of the calling thread.
  static FloatMode current();
  [[nodiscard]] std::string in_words() const;

  void write(base::Writer& writer) const {
    writer.number(static_cast<std::uint64_t>(rounding));
    writer.number(flushes_results ? 1 : 0).number(flushes_operands ? 1 : 0);
  }
  /// Throws base::FormatError.
  static FloatMode read(base::Reader& reader) {
    return {reader.choice(Rounding::kTowardZero), reader.number() != 0, reader.number() != 0};
  }
};

/// Gives the calling thread a mode while it lives.
class FloatModeScope {
 public:
  explicit FloatModeScope(const FloatMode& mode);
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope();

 private:
  FloatMode before_ = FloatMode::current();
};

}  // namespace clkiln::os

#include "os/float_mode.hpp"

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstdint>

namespace clkiln::os {
namespace {

/// In the order of FloatMode::Rounding.
constexpr std::array kRoundings = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};

#if defined(__SSE__)
constexpr std::uint64_t kFlushResults = 0x8000;
constexpr std::uint64_t kFlushOperands = 0x40;
constexpr std::uint64_t kRoundingShift = 13;

std::uint64_t control_word() {
  return _mm_getcsr();
}

void set_control_word(std::uint64_t word) {
  _mm_setcsr(static_cast<unsigned>(word));
}

// fegetround asks the x87 unit alone, and so overlooks _MM_SET_ROUNDING_MODE.
std::size_t rounding_number() {
  return (control_word() >> kRoundingShift) % kRoundings.size();
}
#else
#if defined(__aarch64__)
constexpr std::uint64_t kFlushResults = 1 << 24;

std::uint64_t control_word() {
  std::uint64_t word = 0;
  asm volatile("mrs %0, fpcr" : "=r"(word));
  return word;
}

void set_control_word(std::uint64_t word) {
  asm volatile("msr fpcr, %0" : : "r"(word));
}
#else
constexpr std::uint64_t kFlushResults = 0;

std::uint64_t control_word() {
  return 0;
}

void set_control_word(std::uint64_t /*word*/) {}
#endif
constexpr std::uint64_t kFlushOperands = kFlushResults;

std::size_t rounding_number() {
  return (std::ranges::find(kRoundings, std::fegetround()) - kRoundings.begin()) %
         kRoundings.size();
}
#endif

void set_float_mode(const FloatMode& mode) {
  if (mode == FloatMode::current()) return;
  std::fesetround(kRoundings.at(static_cast<std::size_t>(mode.rounding)));
  set_control_word((control_word() & ~(kFlushResults | kFlushOperands)) |
                   (mode.flushes_results ? kFlushResults : 0) |
                   (mode.flushes_operands ? kFlushOperands : 0));
}

}  // namespace

FloatMode FloatMode::current() {
  const std::uint64_t word = control_word();
  return {static_cast<Rounding>(rounding_number()), (word & kFlushResults) != 0,
          (word & kFlushOperands) != 0};
}

std::string FloatMode::in_words() const {
  constexpr std::array kNames = {"to nearest", "downward", "upward", "toward zero"};
  return std::string("round ") + kNames.at(static_cast<std::size_t>(rounding)) +
         (flushes_results ? ", flush results to zero" : "") +
         (flushes_operands ? ", flush operands to zero" : "");
}

FloatModeScope::FloatModeScope(const FloatMode& mode) {
  set_float_mode(mode);
}

FloatModeScope::~FloatModeScope() {
  set_float_mode(before_);
}

}  // namespace clkiln::os

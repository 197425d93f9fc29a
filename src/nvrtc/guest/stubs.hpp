// Stand-ins for functions whose parameters need not be known.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

namespace clkiln::nvrtc {

using Word = std::uintptr_t;

/// The arguments of a call, in the registers and on the stack, with any spare ones.
struct Call {
  void* function;  ///< The real one.
  std::array<Word, 14> words;
  std::array<double, 8> floats;

  template <class T>
  [[nodiscard]] T argument(std::size_t index) const {
    return (T)words.at(index);  // NOLINT(performance-no-int-to-ptr): an integer or a pointer.
  }
  /// Calls the real function, which must return an integer or a pointer.
  [[nodiscard]] Word pass_on() const;
};

using Handler = std::function<Word(const Call&)>;

/// The address of a function that calls `handler`, which must not throw. Throws base::TooLarge when
/// none is left.
void* make_stub(void* function, Handler handler);

}  // namespace clkiln::nvrtc

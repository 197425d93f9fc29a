#include "nvrtc/guest/stubs.hpp"

#include <atomic>
#include <tuple>
#include <utility>

#include "base/error.hpp"

namespace clkiln::nvrtc {
namespace {

/// Enough for eight copies of NVRTC in one process.
constexpr std::size_t kStubs = 192;

struct Stub {
  void* function;
  Handler handler;
};

// Never destroyed: a program may be destroyed by an exit handler.
std::array<std::atomic<const Stub*>, kStubs> stubs;
std::atomic<std::size_t> stubs_taken = 0;

template <class T, std::size_t>
using Repeat = T;

template <class WordIndices, class FloatIndices>
struct Signature;

template <std::size_t... W, std::size_t... F>
struct Signature<std::index_sequence<W...>, std::index_sequence<F...>> {
  using Function = Word (*)(Repeat<Word, W>..., Repeat<double, F>...);

  template <std::size_t Number>
  static Word enter(Repeat<Word, W>... words, Repeat<double, F>... floats) {
    const Stub& stub = *stubs[Number];
    return stub.handler({stub.function, {words...}, {floats...}});
  }

  template <std::size_t... Numbers>
  static constexpr std::array<Function, kStubs> entries(std::index_sequence<Numbers...> /*all*/) {
    return {enter<Numbers>...};
  }

  static Word pass_on(const Call& call) {
    return reinterpret_cast<Function>(call.function)(call.words[W]..., call.floats[F]...);
  }
};

using AnyCall = Signature<std::make_index_sequence<std::tuple_size_v<decltype(Call::words)>>,
                          std::make_index_sequence<std::tuple_size_v<decltype(Call::floats)>>>;

}  // namespace

Word Call::pass_on() const {
  return AnyCall::pass_on(*this);
}

void* make_stub(void* function, Handler handler) {
  static constexpr auto kEntries = AnyCall::entries(std::make_index_sequence<kStubs>());
  const std::size_t number = stubs_taken++;
  if (number >= kStubs) throw base::TooLarge("the process has too many copies of NVRTC");
  stubs[number] = new Stub{function, std::move(handler)};
  return reinterpret_cast<void*>(kEntries[number]);
}

}  // namespace clkiln::nvrtc

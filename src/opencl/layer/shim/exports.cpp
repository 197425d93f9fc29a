// The loader's functions. Each takes its types from its entry in the dispatch table.

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "opencl/layer/edge.hpp"
#include "opencl/layer/shim/stack.hpp"
#include "os/system.hpp"

namespace clkiln::shim {

template <class Function>
struct Signature;

template <class R, class... Arguments>
struct Signature<R(CL_API_CALL*)(Arguments...)> {
  using Result = R;
  template <std::size_t N>
  using Argument = std::tuple_element_t<N, std::tuple<Arguments...>>;
};

/// A function that the real loader lacks fails. With no loader at all, there are no platforms.
template <class Result, class... Arguments>
Result forward(Result(CL_API_CALL* function)(Arguments...),
               std::type_identity_t<Arguments>... arguments) {
  if (function != nullptr) [[likely]] {
    return function(arguments...);
  }
  const bool has_loader = top().clGetPlatformIDs != nullptr;
  return layer::failure<Result>(has_loader ? CL_INVALID_OPERATION : CL_PLATFORM_NOT_FOUND_KHR,
                                arguments...);
}

}  // namespace clkiln::shim

// CLKILN_EACH_n(f, name) is the list f(name, 0), ..., f(name, n - 1).
#define CLKILN_EACH_0(f, name)
#define CLKILN_EACH_1(f, name) f(name, 0)
#define CLKILN_EACH_2(f, name) CLKILN_EACH_1(f, name), f(name, 1)
#define CLKILN_EACH_3(f, name) CLKILN_EACH_2(f, name), f(name, 2)
#define CLKILN_EACH_4(f, name) CLKILN_EACH_3(f, name), f(name, 3)
#define CLKILN_EACH_5(f, name) CLKILN_EACH_4(f, name), f(name, 4)
#define CLKILN_EACH_6(f, name) CLKILN_EACH_5(f, name), f(name, 5)
#define CLKILN_EACH_7(f, name) CLKILN_EACH_6(f, name), f(name, 6)
#define CLKILN_EACH_8(f, name) CLKILN_EACH_7(f, name), f(name, 7)
#define CLKILN_EACH_9(f, name) CLKILN_EACH_8(f, name), f(name, 8)
#define CLKILN_EACH_10(f, name) CLKILN_EACH_9(f, name), f(name, 9)
#define CLKILN_EACH_11(f, name) CLKILN_EACH_10(f, name), f(name, 10)
#define CLKILN_EACH_12(f, name) CLKILN_EACH_11(f, name), f(name, 11)
#define CLKILN_EACH_13(f, name) CLKILN_EACH_12(f, name), f(name, 12)
#define CLKILN_EACH_14(f, name) CLKILN_EACH_13(f, name), f(name, 13)

#define CLKILN_SIGNATURE(name) clkiln::shim::Signature<decltype(clkiln::shim::Table::name)>
#define CLKILN_PARAMETER(name, n) CLKILN_SIGNATURE(name)::Argument<n> argument##n
#define CLKILN_ARGUMENT(name, n) argument##n
#define CLKILN_FORWARD(name, ...) \
  clkiln::shim::forward(clkiln::shim::top().name __VA_OPT__(, ) __VA_ARGS__)

#define CLKILN_EXPORT(version, name, arity)                                  \
  extern "C" CLKILN_VISIBLE CLKILN_SIGNATURE(name)::Result CL_API_CALL name( \
      CLKILN_EACH_##arity(CLKILN_PARAMETER, name)) {                         \
    return CLKILN_FORWARD(name, CLKILN_EACH_##arity(CLKILN_ARGUMENT, name)); \
  }

#include "opencl/layer/shim/functions.inc"

#undef CLKILN_EXPORT

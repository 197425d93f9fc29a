#include "support/allocations.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the runtimes'.
namespace {
thread_local std::size_t allocation_count = 0;
}

#ifdef CLKILN_SANITIZER_OWNS_MALLOC

extern "C" __attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void*,
                                                                               std::size_t) {
  ++allocation_count;
}

#else

extern "C" void* __libc_malloc(std::size_t size);

extern "C" __attribute__((visibility("default"))) void* malloc(std::size_t size) noexcept {
  ++allocation_count;
  return __libc_malloc(size);
}

#endif
// NOLINTEND(bugprone-reserved-identifier)

std::size_t support::allocations() {
  return allocation_count;
}

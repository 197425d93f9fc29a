#include "base/heap.hpp"

#include <malloc.h>

namespace clkiln::base {

void keep_freed_memory() {
  constexpr int kLargestKept = 4 << 20;
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, kLargestKept);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestKept);
}

}  // namespace clkiln::base

#include "base/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

namespace clkiln::base {

std::string string_with_room(std::size_t size) {
  std::string text;
  text.reserve(size);
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t kFewestPages = 4;
  const auto page = static_cast<std::size_t>(getpagesize());
  void* start = text.data();
  if (std::align(page, kFewestPages * page, start, size) != nullptr) {
    madvise(start, size - size % page, MADV_POPULATE_WRITE);  // Linux before 5.14 refuses.
  }
#endif
  return text;
}

void keep_freed_memory() {
  constexpr int kLargestKept = 4 << 20;
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, kLargestKept);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestKept);
}

}  // namespace clkiln::base

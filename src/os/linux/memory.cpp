#include "os/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>

namespace clkiln::os {

std::string string_with_room(std::size_t size) {
  // Older C libraries lack its name, and Linux before 5.14 refuses.
  constexpr int kPopulateWrite = 23;
  constexpr std::size_t kFewestPages = 4;
  std::string text;
  text.reserve(size);
  const auto page = static_cast<std::size_t>(getpagesize());
  void* start = text.data();
  if (std::align(page, kFewestPages * page, start, size) != nullptr)
    madvise(start, size - size % page, kPopulateWrite);
  return text;
}

OwnMemory::OwnMemory() : file_(File::open("/proc/self/mem", File::Access::kRead)) {}

std::string OwnMemory::read(std::uintptr_t address, std::size_t size) const {
  try {
    return file_.read_at(address, size);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace clkiln::os

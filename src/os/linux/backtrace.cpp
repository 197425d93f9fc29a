// By the compiler's unwinder, since musl has no backtrace function.
#include "os/host.hpp"

#include <dlfcn.h>
#include <unwind.h>

#include <array>
#include <cstdint>

#include "base/text.hpp"

namespace clkiln::os {
namespace {

struct Frames {
  std::array<std::uintptr_t, 64> addresses{};
  std::size_t count = 0;
};

_Unwind_Reason_Code note_frame(_Unwind_Context* context, void* argument) {
  auto& frames = *static_cast<Frames*>(argument);
  const std::uintptr_t address = _Unwind_GetIP(context);
  if (address != 0) frames.addresses.at(frames.count++) = address;
  return frames.count < frames.addresses.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

std::string offset_from(const void* start, std::uintptr_t address) {
  return "0x" + base::hex_digits(address - reinterpret_cast<std::uintptr_t>(start));
}

/// In the form of glibc's backtrace_symbols: FILE(FUNCTION+OFFSET) [ADDRESS].
std::string describe_frame(std::uintptr_t address) {
  const std::string absolute = base::concat("[", offset_from(nullptr, address), "]");
  Dl_info place{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as numbers.
  if (dladdr(reinterpret_cast<void*>(address), &place) == 0) return base::concat("() ", absolute);
  const bool is_named = place.dli_sname != nullptr;
  return base::concat(place.dli_fname, "(", is_named ? place.dli_sname : "", "+",
                      offset_from(is_named ? place.dli_saddr : place.dli_fbase, address), ") ",
                      absolute);
}

}  // namespace

std::string backtrace() {
  Frames frames;
  _Unwind_Backtrace(note_frame, &frames);
  std::string lines;
  for (std::size_t i = 0; i < frames.count; ++i) {
    lines += base::printable(describe_frame(frames.addresses.at(i))) + "\n";
  }
  return lines;
}

}  // namespace clkiln::os

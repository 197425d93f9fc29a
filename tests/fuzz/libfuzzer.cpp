// Runs the target that FUZZ_TARGET names under libFuzzer; scripts/fuzz does the rest.
#include <cstdint>
#include <cstdlib>

#include "fuzz/target.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("FUZZ_TARGET");
  static const auto target = clkiln::fuzz::targets().at(name != nullptr ? name : "");
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}

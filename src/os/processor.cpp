// An x86 processor is asked in the same way on every system.
#if defined(__x86_64__)

#include <cpuid.h>

#include "base/text.hpp"
#include "os/host.hpp"

namespace clkiln::os {
namespace {

struct Registers {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

/// Zeros for a leaf that this processor lacks.
Registers ask_processor(unsigned leaf, unsigned part = 0) {
  Registers answer;
  __get_cpuid_count(leaf, part, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
  return answer;
}

std::vector<std::uint64_t> feature_words() {
  constexpr unsigned kAvxState = 0x06;
  constexpr unsigned kAvx512State = 0xe6;
  const Registers leaf_1 = ask_processor(1);
  const Registers leaf_7 = ask_processor(7);
  const Registers leaf_7_1 = ask_processor(7, 1);
  unsigned saved = 0;  // The registers that the kernel saves: it may have left the wide ones off.
  if ((leaf_1.ecx & bit_OSXSAVE) != 0) asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  const bool has_avx = (leaf_1.ecx & bit_AVX) != 0 && (saved & kAvxState) == kAvxState;
  const bool has_avx512 = (leaf_7.ebx & bit_AVX512F) != 0 && (saved & kAvx512State) == kAvx512State;
  return {
      leaf_1.ecx & 0x7ed83203,                     // SSE3 to SSE4.2, FMA, AES, AVX, F16C
      leaf_1.edx & 0x07808101,                     // x87, CMOV, MMX, SSE, SSE2
      leaf_7.ebx & 0xfdaf0128,                     // BMI, AVX2, AVX-512, SHA
      leaf_7.ecx & 0x00005f42,                     // VBMI, GFNI, VAES, VNNI, BITALG
      leaf_7.edx & 0x03c0010c,                     // VP2INTERSECT, FP16, AMX
      leaf_7_1.eax & 0x00a000b7,                   // AVX-VNNI, BF16, AVX-IFMA
      leaf_7_1.edx & 0x00284530,                   // AVX-VNNI-INT8, AVX10, APX
      ask_processor(0x80000001).ecx & 0x00210961,  // LZCNT, SSE4a, XOP, FMA4, TBM
      (has_avx ? 1U : 0U) | (has_avx512 ? 2U : 0U),
  };
}

}  // namespace

std::string processor_features() {
  std::vector<std::string> words;
  for (const std::uint64_t word : feature_words()) words.push_back(base::hex_digits(word));
  return base::join(words, ".");
}

}  // namespace clkiln::os

#endif

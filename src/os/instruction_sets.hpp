// What `processor_features` is made of, on any system.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace clkiln::os {

/// The same whichever way it is read, so that builds for different C libraries share entries.
struct Cpuid {
  using Registers = std::array<unsigned, 4>;  // EAX, EBX, ECX, EDX.
  Registers leaf_1;
  Registers leaf_7;
  Registers leaf_7_1;
  Registers leaf_80000001;
  bool may_use_avx = false;  // The kernel may have left the wide registers off.
  bool may_use_avx512 = false;
};

inline std::vector<std::uint64_t> instruction_sets_in(const Cpuid& cpuid) {
  return {
      cpuid.leaf_1[2] & 0x7ed83203,         // SSE3 to SSE4.2, FMA, AES, AVX, F16C
      cpuid.leaf_1[3] & 0x07808101,         // x87, CMOV, MMX, SSE, SSE2
      cpuid.leaf_7[1] & 0xfdaf0128,         // BMI, AVX2, AVX-512, SHA
      cpuid.leaf_7[2] & 0x00005f42,         // VBMI, GFNI, VAES, VNNI, BITALG
      cpuid.leaf_7[3] & 0x03c0010c,         // VP2INTERSECT, FP16, AMX
      cpuid.leaf_7_1[0] & 0x00a000b7,       // AVX-VNNI, BF16, AVX-IFMA
      cpuid.leaf_7_1[3] & 0x00284530,       // AVX-VNNI-INT8, AVX10, APX
      cpuid.leaf_80000001[2] & 0x00210961,  // LZCNT, SSE4a, XOP, FMA4, TBM
      (cpuid.may_use_avx ? 1U : 0U) | (cpuid.may_use_avx512 ? 2U : 0U),
  };
}

inline std::string features_as_text(const std::vector<std::uint64_t>& words) {
  std::string text;
  for (const std::uint64_t word : words) text += (text.empty() ? "" : ".") + base::hex_digits(word);
  return text;
}

}  // namespace clkiln::os

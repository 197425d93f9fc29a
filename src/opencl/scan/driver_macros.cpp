#include "opencl/scan/macros.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/once.hpp"
#include "base/text.hpp"

namespace clkiln::scan {
namespace {

// Any built-in function may be a macro: PoCL renames them all.
constexpr std::string_view kMacroPrefixes =
    "_ cl_ cles_ CL_ CLK_ ATOMIC_ DBL_ FLT_ FP_ HALF_ HUGE_VAL M_ "
    "as_ async_work_group atom_ atomic_ convert_ fast_ get_ half_ native_ read_image sub_group_ "
    "vload vstore work_group_ write_image "
    "amd_ arm_ intel_ CLANG_ IMG_ LLVM_ MAX_EXTENDED_ MAX_KERNEL_ POCL_ SPIR_";

constexpr std::string_view kMacroNames =
    // Of the language.
    " CHAR_BIT CHAR_MAX CHAR_MIN INFINITY INT_MAX INT_MIN LONG_MAX LONG_MIN MAXFLOAT NAN NULL"
    " SCHAR_MAX SCHAR_MIN SHRT_MAX SHRT_MIN UCHAR_MAX UINT_MAX ULONG_MAX USHRT_MAX MAX_WORK_DIM"
    " bool constant double false global half inline intptr_t kernel kernel_exec local private"
    " ptrdiff_t read_only read_write restrict size_t static true uintptr_t write_only"
    // Of the compiler's target, and of drivers.
    " i386 linux mips sparc sun unix WIN32 WIN64 WINNT ALIGN4 ALIGN8 INTTYPE NDEBUG VULKAN"
    " fmax_common fmin_common"
    // Built-in functions.
    " abs abs_diff acos acosh acospi add_sat all any asin asinh asinpi atan atan2 atan2pi atanh"
    " atanpi barrier bitselect cbrt ceil clamp clz copysign cos cosh cospi cross ctz degrees"
    " distance dot erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod fract frexp "
    "hadd"
    " hypot ilogb isequal isfinite isgreater isgreaterequal isinf isless islessequal islessgreater"
    " isnan isnormal isnotequal isordered isunordered ldexp length lgamma lgamma_r log log10 log1p"
    " log2 logb mad mad24 mad_hi mad_sat max maxmag mem_fence min minmag mix modf mul24 mul_hi nan"
    " nextafter normalize popcount pow pown powr prefetch printf radians read_mem_fence remainder"
    " remquo rhadd rint rootn rotate round rsqrt select shuffle shuffle2 sign signbit sin sincos"
    " sinh sinpi smoothstep sqrt step sub_sat tan tanh tanpi tgamma to_global to_local to_private"
    " trunc upsample vec_step wait_group_events write_mem_fence ";

}  // namespace

bool may_be_driver_macro(std::string_view name) {
  const auto& prefixes = base::made_once([] { return base::split(kMacroPrefixes, " "); });
  const auto& names = base::made_once([] {
    const std::vector<std::string_view> all = base::split(kMacroNames, " ");
    return std::unordered_set(all.begin(), all.end());
  });
  return names.contains(name) || std::ranges::any_of(prefixes, [&](std::string_view prefix) {
           return name.starts_with(prefix);
         });
}

}  // namespace clkiln::scan

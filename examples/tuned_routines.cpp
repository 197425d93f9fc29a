// A library of tuned routines, in the manner of CLBlast: programs are found by name and precision,
// and their source is put together only when one must be built.
#include <clkiln/clkiln.hpp>

#include "example.hpp"

namespace {

constexpr const char* kCommon = R"(
#if PRECISION == 64
typedef double real;
#else
typedef float real;
#endif
#if USE_CL_MAD
#define MULTIPLY_ADD(a, b, c) mad(a, b, c)
#else
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif
)";

constexpr const char* kLevel1 = R"(
#ifdef ROUTINE_SCAL
kernel void scal(global real* x) {
  x[get_global_id(0)] = MULTIPLY_ADD((real)ALPHA, x[get_global_id(0)], (real)0);
}
#endif
)";

constexpr clkiln::Define kTuning[] = {{"ALPHA", 3}, {"USE_CL_MAD", 1, CLKILN_VENDOR_AMD}};

clkiln::Request scal(clkiln::Precision precision) {
  return {.name = "scal", .precision = precision, .routine = "SCAL", .defines = kTuning};
}

}  // namespace

int main() try {
  using clkiln::Precision;
  const cl::Context context = example::first_context();
  const cl::CommandQueue queue(context);
  clkiln::Cache cache;

  int sources_written = 0;
  const auto write = [&](clkiln::Source& source) {
    ++sources_written;
    source.add("common.h", kCommon).add("level1.cl", kLevel1);
  };

  const clkiln::Request all[] = {scal(Precision::kSingle), scal(Precision::kDouble)};
  cache.fill(queue(), all, write);
  const int written_ahead = sources_written;

  const clkiln::Result single = cache.build(queue(), scal(Precision::kSingle), write);
  example::expect(sources_written == written_ahead, "a filled program needs no source");
  example::expect(
      example::run<float>(queue, single.program(), "scal", {1, 2}) == std::vector<float>{3, 6},
      "single precision scales by 3");

  const clkiln::Result wide = cache.try_build(queue(), scal(Precision::kDouble), write);
  if (wide.status() == CLKILN_DOUBLE_UNSUPPORTED) return 0;
  example::expect(example::run<double>(queue, wide.program(), "scal", {1 + 0x1p-40}) ==
                      std::vector<double>{3 + 0x3p-40},
                  "double precision keeps 40 bits");
} catch (const std::exception& error) {
  return example::fail(error);
}

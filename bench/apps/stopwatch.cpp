// A loader layer that lies next to the driver and times the calls that any build needs. What the
// application waited beyond that is the cache's own time, however busy the machine is. At exit it
// prints that time and the number of builds from source.
//
// With BENCH_SAVE_BINARY set, that file gets the last binary that the driver was given.

#include <CL/cl_layer.h>

#include <algorithm>
#include <cstring>

#include "app.hpp"

namespace bench {
namespace {

constexpr cl_uint kEntries = sizeof(cl_icd_dispatch) / sizeof(void*);

// The benchmark's applications build on one thread.
cl_icd_dispatch next;
cl_icd_dispatch table;
double building_ms = 0;
double creating_kernels_ms = 0;
int compiles = 0;
cl_program from_binary = nullptr;

template <typename Function, typename... Args>
auto timed(double& total, Function function, Args... args) {
  const double start = now_ms();
  const auto result = function(args...);
  total += now_ms() - start;
  return result;
}

void intercept() {
  table.clCreateContext = [](auto... args) {
    building_ms = 0;  // The builds of an earlier context only set the scene.
    return next.clCreateContext(args...);
  };
  table.clCreateProgramWithSource = [](auto... args) {
    from_binary = nullptr;
    return timed(building_ms, next.clCreateProgramWithSource, args...);
  };
  table.clCreateProgramWithBinary = [](cl_context context, cl_uint count,
                                       const cl_device_id* devices, const size_t* sizes,
                                       const unsigned char** binaries, auto... rest) {
    if (const char* path = std::getenv("BENCH_SAVE_BINARY")) {
      write_file(path, {reinterpret_cast<const char*>(*binaries), *sizes});
    }
    from_binary = timed(building_ms, next.clCreateProgramWithBinary, context, count, devices, sizes,
                        binaries, rest...);
    return from_binary;
  };
  table.clBuildProgram = [](cl_program program, auto... rest) {
    if (program != from_binary) ++compiles;
    return timed(building_ms, next.clBuildProgram, program, rest...);
  };
  table.clCreateKernelsInProgram = [](auto... args) {
    creating_kernels_ms = 0;  // The last call is the application's; any before it were the cache's.
    return timed(creating_kernels_ms, next.clCreateKernelsInProgram, args...);
  };
}

[[gnu::destructor]] void print_totals() {
  if (building_ms == 0) return;
  report("driver_ms", building_ms + creating_kernels_ms);
  report("compiles", compiles);
  static_cast<void>(std::fflush(stdout));
}

}  // namespace
}  // namespace bench

#pragma GCC visibility push(default)

// The header's declarations are hidden like everything else, so these go by other names in C++.
extern "C" cl_int get_layer_info(cl_layer_info name, size_t size, void* value,
                                 size_t* size_out) asm("clGetLayerInfo");
extern "C" cl_int init_layer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                             const cl_icd_dispatch** table_out) asm("clInitLayer");

cl_int get_layer_info(cl_layer_info name, size_t size, void* value, size_t* size_out) {
  constexpr cl_layer_api_version kVersion = CL_LAYER_API_VERSION_100;
  if (name != CL_LAYER_API_VERSION || (value != nullptr && size < sizeof kVersion)) {
    return CL_INVALID_VALUE;
  }
  if (value != nullptr) std::memcpy(value, &kVersion, sizeof kVersion);
  if (size_out != nullptr) *size_out = sizeof kVersion;
  return CL_SUCCESS;
}

cl_int init_layer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                  const cl_icd_dispatch** table_out) {
  *entries_out = std::min(entries, bench::kEntries);
  std::memcpy(&bench::next, target, *entries_out * sizeof(void*));
  bench::intercept();
  *table_out = &bench::table;
  return CL_SUCCESS;
}

#pragma GCC visibility pop

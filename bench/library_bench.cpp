// The library's per-context tier, on the first OpenCL device.
#include <benchmark/benchmark.h>

#include <array>
#include <clkiln/clkiln.hpp>
#include <latch>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "opencl/cl/identity.hpp"
#include "opencl/cl/program.hpp"
#include "os/host.hpp"
#include "support/allocations.hpp"

namespace {

constexpr const char* kLibraryKernel = "kernel void answer(global int* out) { *out = 42; }";

void write_library_kernel(clkiln::Source& source) {
  source.add("answer.cl", kLibraryKernel);
}

/// A context, and a cache that keeps programs in memory and leaves the disk alone.
struct LibraryRig {
  const clkiln::cl::Dispatch& cl = clkiln::cl::open_loader();
  cl_device_id device = clkiln::cl::all_devices(cl).at(0);
  clkiln::cl::Context context = clkiln::cl::create_context(cl, device);
  clkiln::Cache cache{{.settings = {{"mode", "off"}}}};
};

/// One for all cases, since each is run several times and its programs are slow to build. Never
/// destroyed: OpenCL may be gone by then.
LibraryRig& library_rig() {
  static auto* const rig = new LibraryRig;
  return *rig;
}

/// Takes the requests in turn. With more than one, none is ever the last one used.
void measure_hits(benchmark::State& state, LibraryRig& rig, const clkiln::Targets& target,
                  const std::vector<clkiln::Request>& requests) {
  rig.cache.fill(target, requests, write_library_kernel);
  std::size_t next = 0;
  const std::size_t before = support::allocations();
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(
        rig.cache.build(target, requests[next], write_library_kernel).program());
    next = next + 1 < requests.size() ? next + 1 : 0;
  }
  const std::size_t allocations = support::allocations() - before;
  state.counters["allocations"] = static_cast<double>(allocations);
  if (allocations != 0) state.SkipWithError("a hit allocated");
}

std::vector<std::string> routine_names(std::int64_t count) {
  std::vector<std::string> names;
  for (std::int64_t i = 0; i < count; ++i) names.push_back("Xgemm" + std::to_string(i));
  return names;
}

std::vector<clkiln::Request> requests_for(const std::vector<std::string>& names,
                                          std::span<const clkiln::Define> defines = {}) {
  std::vector<clkiln::Request> requests;
  requests.reserve(names.size());
  for (const std::string& name : names) {
    requests.push_back({.name = name, .precision = clkiln::Precision::kSingle, .defines = defines});
  }
  return requests;
}

void hit_by_name(benchmark::State& state) {
  LibraryRig& rig = library_rig();
  const auto names = routine_names(state.range(0));
  measure_hits(state, rig, rig.context.get(), requests_for(names));
}
BENCHMARK(hit_by_name)->ArgName("programs")->Arg(1)->Arg(32);

void hit_by_name_through_a_queue(benchmark::State& state) {
  LibraryRig& rig = library_rig();
  cl_command_queue queue = clCreateCommandQueue(rig.context.get(), rig.device, 0, nullptr);
  const auto names = routine_names(state.range(0));
  measure_hits(state, rig, queue, requests_for(names));
  clReleaseCommandQueue(queue);
}
BENCHMARK(hit_by_name_through_a_queue)->ArgName("programs")->Arg(32);

void hit_by_name_and_four_defines(benchmark::State& state) {
  constexpr clkiln::Define kDefines[] = {{"MWG", 64}, {"NWG", 64}, {"KWG", 16}, {"VWM", 4}};
  LibraryRig& rig = library_rig();
  const auto names = routine_names(state.range(0));
  measure_hits(state, rig, rig.context.get(), requests_for(names, kDefines));
}
BENCHMARK(hit_by_name_and_four_defines)->ArgName("programs")->Arg(32);

void hit_by_source(benchmark::State& state) {
  LibraryRig& rig = library_rig();
  const std::string source = kLibraryKernel + std::string(state.range(0), ' ');
  measure_hits(state, rig, rig.context.get(), {{.source = source}});
}
BENCHMARK(hit_by_source)->ArgName("bytes")->Arg(4096);

/// The cache is off, so each distinct program that the threads get is one compile by the driver.
void cold_program_in_64_threads(benchmark::State& state) {
  constexpr int kThreads = 64;
  LibraryRig& rig = library_rig();
  std::size_t compiles = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const std::string options = "-DCOLD_" + clkiln::os::unique_id();
    std::array<clkiln::Result, kThreads> results;
    std::latch start(kThreads);
    {
      std::vector<std::jthread> threads;
      threads.reserve(kThreads);
      for (clkiln::Result& result : results) {
        threads.emplace_back([&] {
          start.arrive_and_wait();
          result = rig.cache.build(rig.context.get(), {.name = "cold", .options = options},
                                   write_library_kernel);
        });
      }
    }
    std::set<cl_program> programs;
    for (const clkiln::Result& result : results) programs.insert(result.program());
    compiles += programs.size();
    if (programs.size() != 1) state.SkipWithError("the threads compiled more than once");
  }
  state.counters["compiles"] = {static_cast<double>(compiles), benchmark::Counter::kAvgIterations};
}
BENCHMARK(cold_program_in_64_threads)->Iterations(3)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace

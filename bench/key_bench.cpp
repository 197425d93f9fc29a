// What making a key costs.
#include <benchmark/benchmark.h>

#include <ctime>
#include <string>

#include "opencl/build/driver.hpp"
#include "opencl/scan/key.hpp"
#include "os/file.hpp"
#include "os/host.hpp"

namespace {

constexpr const char* kHashcatKernels = "/usr/share/hashcat/OpenCL";

/// With the options that hashcat 6.2.6 gives a generic CPU device.
clkiln::scan::Recipe hashcat_program(const clkiln::base::Path& file) {
  return {.text = clkiln::os::read_file(file, 1 << 24).value(),
          .options = std::string("-D KERNEL_STATIC -D INCLUDE_PATH=") + kHashcatKernels +
                     " -D XM2S(x)=#x -D M2S(x)=XM2S(x) -D LOCAL_MEM_TYPE=2 -D VENDOR_ID=64"
                     " -D VECT_SIZE=1 -D DEVICE_TYPE=2 -D DGST_R0=0 -D DGST_R1=1 -D DGST_R2=2"
                     " -D DGST_R3=3 -D DGST_ELEM=4 -D ATTACK_EXEC=10 -D ATTACK_KERN=0"
                     " -D ATTACK_MODE=0 -w"};
}

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

/// The one with the most bytes of source and headers. The build is on the first device.
void key_of_hashcats_largest_program(benchmark::State& state) {
  using namespace clkiln;
  const base::Path file = base::Path(kHashcatKernels) / "m14631-pure.cl";
  if (!os::file_info(file)) return state.SkipWithError("hashcat is not installed");
  const cl::Dispatch& cl = cl::open_loader();
  cl_device_id device = cl::all_devices(cl).at(0);
  const cl::Identity identity = cl::identify(cl, device);
  scan::Recipe recipe = hashcat_program(file);
  scan::add_driver(recipe, identity);

  const double start = cpu_seconds();
  for ([[maybe_unused]] auto iteration : state) {
    scan::resolve(recipe, {});
    benchmark::DoNotOptimize(scan::key_of(recipe, identity));
  }
  const double keying = (cpu_seconds() - start) / static_cast<double>(state.iterations());

  // No cache of the driver's has seen this.
  recipe.text = "constant int unique_" + os::unique_id() + " = 0;\n" + recipe.text.data();
  const cl::Context context = cl::create_context(cl, device);
  const double before_build = cpu_seconds();
  const cl_int status = opencl::compile(cl, context.get(), {&device, 1}, recipe, {}).status;
  const double building = cpu_seconds() - before_build;
  if (status != CL_SUCCESS) return state.SkipWithError("the build failed");
  state.counters["build_seconds"] = building;
  state.counters["percent_of_build"] = 100 * keying / building;
  if (keying >= 0.02 * building) state.SkipWithError("the key costs 2% of the build, or more");
}
BENCHMARK(key_of_hashcats_largest_program)->Iterations(20)->Unit(benchmark::kMillisecond);

}  // namespace

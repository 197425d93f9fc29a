// A runtime that uses every device of every platform, in the manner of StarPU's SOCL: one call
// builds for them all while the application goes on. Try it with POCL_DEVICES="basic pthread".
#include <clkiln/clkiln.hpp>

#include "example.hpp"

namespace {

constexpr const char* kSource = R"(
kernel void on_cpu(global int* answer) {
#ifdef SOCL_DEVICE_TYPE_CPU
  *answer = 1;
#else
  *answer = 0;
#endif
}
)";

std::vector<cl::Context> context_for_each_platform() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Context> contexts;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    if (!devices.empty()) contexts.emplace_back(devices);
  }
  return contexts;
}

}  // namespace

int main() try {
  const std::vector<cl::Context> contexts = context_for_each_platform();
  std::vector<clkiln::Target> targets;
  targets.reserve(contexts.size());
  for (const cl::Context& context : contexts) targets.emplace_back(context());

  clkiln::Cache cache;
  std::future<clkiln::Result> pending =
      cache.build_async(targets, {.source = kSource, .device_type_prefix = "SOCL_"});

  const clkiln::Result built = pending.get();
  for (const clkiln::Outcome& outcome : built.outcomes()) {
    const cl::Device device(outcome.device, /*retainObject=*/true);
    const cl::CommandQueue queue(cl::Context(outcome.context, /*retainObject=*/true), device);
    const bool is_cpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0;
    std::cout << device.getInfo<CL_DEVICE_NAME>() << ": ";
    example::expect(
        example::run<int>(queue, outcome.program, "on_cpu", {-1})[0] == (is_cpu ? 1 : 0),
        "the kernel knows its device's type");
  }
} catch (const std::exception& error) {
  return example::fail(error);
}

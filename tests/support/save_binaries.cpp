// Builds a kernel through the library for all the devices of the first platform, and writes each
// one's binary, as the result gives it, to the file of its argument and the device's number.

#include <array>
#include <clkiln/clkiln.hpp>
#include <fstream>
#include <iostream>

int main(int /*argc*/, char** argv) try {
  cl_platform_id platform = nullptr;
  std::array<cl_device_id, 16> devices{};
  cl_uint count = 0;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), &count);
  cl_context context = clCreateContext(nullptr, count, devices.data(), nullptr, nullptr, nullptr);
  const clkiln::Result built =
      clkiln::Cache().build(context, "kernel void answer(global uint* out) { *out = 42; }");
  for (cl_uint i = 0; i < count; ++i) {
    std::ofstream(argv[1] + std::to_string(i)) << built.binary(devices.at(i));
  }
  clReleaseContext(context);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

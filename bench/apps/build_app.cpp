// Times one build, as an application sees it, in a process that has built nothing yet.
//
//   bench-build source FILE OPTIONS [OUTPUT]   OUTPUT gets the program's binary
//   bench-build second FILE OPTIONS [OUTPUT]   the same, but after a small program
//   bench-build binary FILE OPTIONS
//   bench-build idle                           finds the device and builds nothing

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "app.hpp"

namespace bench {
namespace {

void describe(cl_device_id device) {
  std::array<char, 1024> text{};
  cl_platform_id platform = nullptr;
  clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr);
  clGetPlatformInfo(platform, CL_PLATFORM_NAME, text.size(), text.data(), nullptr);
  std::printf("@platform %s\n", text.data());
  clGetDeviceInfo(device, CL_DEVICE_NAME, text.size(), text.data(), nullptr);
  std::printf("@device %s\n", text.data());
  clGetDeviceInfo(device, CL_DRIVER_VERSION, text.size(), text.data(), nullptr);
  std::printf("@version %s\n", text.data());
}

cl_program create(const Session& session, const std::string& content, bool is_binary) {
  cl_int status = CL_SUCCESS;
  const size_t size = content.size();
  const char* text = content.data();
  const auto* bytes = reinterpret_cast<const unsigned char*>(text);
  cl_program program = is_binary
                           ? clCreateProgramWithBinary(session.context, 1, &session.device, &size,
                                                       &bytes, nullptr, &status)
                           : clCreateProgramWithSource(session.context, 1, &text, &size, &status);
  check(status, "creating the program");
  return program;
}

// Only a program with a kernel `launch_me(global float*)` is launched.
void time_launches(const Session& session, cl_program program) {
  cl_kernel kernel = clCreateKernel(program, "launch_me", nullptr);
  if (kernel == nullptr) return;
  std::array<float, 256> data{};
  cl_mem buffer = session.buffer(data.data(), sizeof data);
  const auto mean_of = [&](int launches) {
    const size_t global = data.size();
    const size_t local = 64;
    const double start = now_ms();
    for (int i = 0; i < launches; ++i) {
      check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
      check(clEnqueueNDRangeKernel(session.queue, kernel, 1, nullptr, &global, &local, 0, nullptr,
                                   nullptr),
            "clEnqueueNDRangeKernel");
    }
    check(clFinish(session.queue), "clFinish");
    return (now_ms() - start) / launches;
  };
  report("first_launch_ms", mean_of(1));
  report("launch_us", mean_of(2000) * 1e3);
}

void save_binary(cl_program program, const char* path) {
  size_t size = 0;
  check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
        "asking for the binary's size");
  std::string binary(size, '\0');
  char* data = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof data, &data, nullptr),
        "asking for the binary");
  write_file(path, binary);
}

void build_small_program() {
  const Session session;
  cl_program program = create(session, "kernel void first(global int* out) { *out = 1; }", false);
  check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), "clBuildProgram");
}

void time_build(const std::vector<const char*>& args) {
  if (std::string_view(args[0]) == "second") build_small_program();
  const Session session;
  const std::string content = read_file(args[1]);
  std::array<cl_kernel, 1024> kernels{};

  const double start = now_ms();
  cl_program program = create(session, content, std::string_view(args[0]) == "binary");
  check(clBuildProgram(program, 0, nullptr, args[2], nullptr, nullptr), "clBuildProgram");
  check(clCreateKernelsInProgram(program, kernels.size(), kernels.data(), nullptr),
        "clCreateKernelsInProgram");
  report("ms", now_ms() - start);
  report_peak_memory();

  time_launches(session, program);
  if (args.size() > 3) save_binary(program, args[3]);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const std::vector<const char*> args(argv + 1, argv + argc);
  if (args.size() >= 3) {
    bench::time_build(args);
  } else {
    bench::describe(bench::first_device());
    bench::report("done_at", bench::now_ms());
    bench::report_peak_memory();
  }
}

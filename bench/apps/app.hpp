// What the benchmark's applications share. Each prints its findings as lines of `@name value`.
#pragma once

#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <string_view>

namespace bench {

// On the clock of Python's time.monotonic(), so that a time can span two processes.
inline double now_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

inline void report(const char* name, double value) {
  std::printf("@%s %.4f\n", name, value);
}

inline void check(int status, const char* what) {
  if (status == 0) return;
  static_cast<void>(std::fprintf(stderr, "%s failed with %d\n", what, status));
  std::_Exit(1);
}

inline std::string read_file(const char* path) {
  std::FILE* file = std::fopen(path, "rb");
  check(file == nullptr ? -1 : 0, path);
  std::string content;
  std::string block(1 << 16, '\0');
  while (const size_t size = std::fread(block.data(), 1, block.size(), file)) {
    content.append(block, 0, size);
  }
  check(std::fclose(file), path);
  return content;
}

inline void write_file(const char* path, std::string_view content) {
  std::FILE* file = std::fopen(path, "wb");
  check(file == nullptr ? -1 : 0, path);
  check(std::fwrite(content.data(), 1, content.size(), file) == content.size() ? 0 : -1, path);
  check(std::fclose(file), path);
}

// getrusage would count the memory of the parent that this process was forked from.
inline void report_peak_memory() {
  const std::string status = read_file("/proc/self/status");
  constexpr std::string_view kField = "VmHWM:";
  report("peak_kb", std::strtod(status.c_str() + status.find(kField) + kField.size(), nullptr));
}

inline cl_device_id first_device() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "clGetDeviceIDs");
  return device;
}

// A context and a queue that last as long as the process.
struct Session {
  Session() {
    cl_int status = CL_SUCCESS;
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
  }

  cl_mem buffer(void* data, size_t size) const {
    cl_int status = CL_SUCCESS;
    cl_mem made = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, data, &status);
    check(status, "clCreateBuffer");
    return made;
  }

  cl_device_id device = first_device();
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

}  // namespace bench

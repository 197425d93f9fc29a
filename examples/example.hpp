// What the examples need of OpenCL itself, through the Khronos C++ bindings.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <iostream>
#include <stdexcept>
#include <vector>

namespace example {

/// A context of the first device of the first platform.
inline cl::Context first_context() {
  std::vector<cl::Device> devices;
  cl::Platform::get().getDevices(CL_DEVICE_TYPE_ALL, &devices);
  return {devices.at(0)};
}

/// Runs a kernel whose one argument is `values`, and returns what it made of them.
template <class T>
std::vector<T> run(const cl::CommandQueue& queue, cl_program program, const char* name,
                   std::vector<T> values) {
  const std::size_t size = values.size() * sizeof(T);
  const cl::Buffer buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_COPY_HOST_PTR, size,
                          values.data());
  cl::Kernel kernel(cl::Program(program, /*retainObject=*/true), name);
  kernel.setArg(0, buffer);
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, values.size());
  queue.enqueueReadBuffer(buffer, CL_TRUE, 0, size, values.data());
  return values;
}

inline void expect(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(std::string("it is not true that ") + claim);
  std::cout << "ok: " << claim << '\n';
}

inline int fail(const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace example

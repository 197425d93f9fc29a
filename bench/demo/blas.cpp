// An ordinary CLBlast application, which knows nothing of clkiln. It runs the routines that its
// arguments name (axpy, gemv, gemm; all by default) on the first OpenCL device, and checks them.

#include <clblast.h>

#include <cmath>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Floats = std::vector<float>;

constexpr size_t kSize = 128;
constexpr auto kRows = clblast::Layout::kRowMajor;
constexpr auto kAsIs = clblast::Transpose::kNo;

template <class Status>
void check(Status status, const std::string& what) {
  const auto code = static_cast<int>(status);
  if (code != 0) throw std::runtime_error(what + " failed with error " + std::to_string(code));
}

cl_device_id first_device() {
  std::vector<cl_platform_id> platforms(16);
  cl_uint count = 0;
  check(clGetPlatformIDs(platforms.size(), platforms.data(), &count), "finding a platform");
  for (size_t i = 0; i < count && i < platforms.size(); ++i) {
    cl_device_id device = nullptr;
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == 0) return device;
  }
  throw std::runtime_error("no OpenCL platform has a device");
}

Floats sample(size_t size, float step) {
  Floats values(size);
  for (size_t i = 0; i < size; ++i) values[i] = 1 + std::sin(step * static_cast<float>(i));
  return values;
}

// The square matrix `a` times `b`, which has kSize rows.
Floats product(const Floats& a, const Floats& b) {
  const size_t columns = b.size() / kSize;
  Floats result(b.size());
  for (size_t i = 0; i < result.size(); ++i) {
    for (size_t k = 0; k < kSize; ++k) {
      result[i] += a[i / columns * kSize + k] * b[k * columns + i % columns];
    }
  }
  return result;
}

class Blas {
 public:
  explicit Blas(cl_device_id device) {
    cl_int status = CL_SUCCESS;
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status, "clCreateContext");
    queue_ = clCreateCommandQueue(context_, device, 0, &status);
    check(status, "clCreateCommandQueue");
  }
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas() {
    clblast::ClearCache();
    for (cl_mem buffer : buffers_) clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue_);
    clReleaseContext(context_);
  }

  // Returns the sum of the routine's result.
  double run(const std::string& routine) {
    const Floats a = sample(kSize * kSize, 0.3F);
    const Floats b = sample(routine == "gemm" ? kSize * kSize : kSize, 0.7F);
    cl_mem out = upload(Floats(b.size()));
    if (routine == "axpy") {
      check(clblast::Axpy(kSize, 1.0F, upload(b), 0, 1, out, 0, 1, &queue_), routine);
      return verify(out, b);
    }
    if (routine == "gemv") {
      check(clblast::Gemv(kRows, kAsIs, kSize, kSize, 1.0F, upload(a), 0, kSize, upload(b), 0, 1,
                          0.0F, out, 0, 1, &queue_),
            routine);
    } else if (routine == "gemm") {
      check(clblast::Gemm(kRows, kAsIs, kAsIs, kSize, kSize, kSize, 1.0F, upload(a), 0, kSize,
                          upload(b), 0, kSize, 0.0F, out, 0, kSize, &queue_),
            routine);
    } else {
      throw std::runtime_error("no routine \"" + routine + "\"; there are axpy, gemv and gemm");
    }
    return verify(out, product(a, b));
  }

 private:
  cl_mem upload(Floats values) {
    cl_int status = CL_SUCCESS;
    buffers_.push_back(clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float),
                                      values.data(), &status));
    check(status, "clCreateBuffer");
    return buffers_.back();
  }

  double verify(cl_mem buffer, const Floats& expected) {
    Floats actual(expected.size());
    check(clEnqueueReadBuffer(queue_, buffer, CL_TRUE, 0, actual.size() * sizeof(float),
                              actual.data(), 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
    for (size_t i = 0; i < actual.size(); ++i) {
      const bool close = std::abs(actual[i] - expected[i]) <= 1e-4F * (1 + expected[i]);
      if (!close) throw std::runtime_error("the device's result differs from the host's");
    }
    return std::accumulate(actual.begin(), actual.end(), 0.0);
  }

  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  std::vector<cl_mem> buffers_;
};

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> routines(argv + 1, argv + argc);
  if (routines.empty()) routines = {"axpy", "gemv", "gemm"};

  cl_device_id device = first_device();
  std::string name(1024, '\0');
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr), "naming it");
  std::cout << "device: " << name.substr(0, name.find('\0')) << '\n' << std::setprecision(17);

  Blas blas(device);
  for (const auto& routine : routines) {
    const double sum = blas.run(routine);
    std::cout << routine << ": correct, sum " << sum << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "blas: " << error.what() << '\n';
  return 1;
}

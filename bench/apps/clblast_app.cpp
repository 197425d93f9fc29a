// CLBlast as an application uses it.
//
//   bench-clblast first        GEMM, GEMV and AXPY, up to their result
//   bench-clblast steady SIZE  the time of one SIZE x SIZE GEMM once everything is built
//   bench-clblast source FILE  writes the source of the GEMM program for this device

#include <clblast_c.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "app.hpp"

namespace bench {
namespace {

const char* source_path = nullptr;

class Matrices {
 public:
  explicit Matrices(size_t size) : n_(size), host_(size * size) {
    for (size_t i = 0; i < host_.size(); ++i) host_[i] = static_cast<float>(i % 97) / 97;
    for (cl_mem* matrix : {&a_, &b_, &c_}) *matrix = session_.buffer(host_.data(), bytes());
  }

  void multiply() {
    check(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n_, n_, n_, 1,
                       a_, 0, n_, b_, 0, n_, 0, c_, 0, n_, &session_.queue, nullptr),
          "GEMM");
  }

  void mix_in_vectors() {
    check(CLBlastSgemv(CLBlastLayoutRowMajor, CLBlastTransposeNo, n_, n_, 1, a_, 0, n_, b_, 0, 1, 1,
                       c_, 0, 1, &session_.queue, nullptr),
          "GEMV");
    check(CLBlastSaxpy(n_ * n_, 2, a_, 0, 1, c_, 0, 1, &session_.queue, nullptr), "AXPY");
  }

  void finish() const { check(clFinish(session_.queue), "clFinish"); }

  double sum() {
    check(clEnqueueReadBuffer(session_.queue, c_, CL_TRUE, 0, bytes(), host_.data(), 0, nullptr,
                              nullptr),
          "clEnqueueReadBuffer");
    return std::accumulate(host_.begin(), host_.end(), 0.0);
  }

 private:
  size_t bytes() const { return host_.size() * sizeof(float); }

  Session session_;
  size_t n_;
  std::vector<float> host_;
  cl_mem a_ = nullptr;
  cl_mem b_ = nullptr;
  cl_mem c_ = nullptr;
};

void run_to_first_result() {
  Matrices matrices(64);
  matrices.multiply();
  matrices.mix_in_vectors();
  report("result", matrices.sum());
  report("done_at", now_ms());
}

void time_steady_gemm(size_t size) {
  Matrices matrices(size);
  std::array<double, 15> times{};
  for (double& time : times) {
    const double start = now_ms();
    matrices.multiply();
    matrices.finish();
    time = now_ms() - start;
  }
  std::ranges::sort(times);
  report("ms", times[times.size() / 2]);
  report("result", matrices.sum());
}

}  // namespace
}  // namespace bench

// CLBlast has no call that gives its source, so this stands in front of the loader's function.
extern "C" [[gnu::visibility("default")]] cl_program clCreateProgramWithSource(
    cl_context context, cl_uint count, const char** strings, const size_t* lengths,
    cl_int* errcode_ret) {
  if (bench::source_path != nullptr) {
    bench::write_file(bench::source_path, *strings);
    std::_Exit(0);
  }
  const auto loaders = reinterpret_cast<decltype(&clCreateProgramWithSource)>(
      dlsym(RTLD_NEXT, "clCreateProgramWithSource"));
  return loaders(context, count, strings, lengths, errcode_ret);
}

int main(int argc, char** argv) {
  const std::string_view mode = argc == 3 ? argv[1] : "first";
  if (mode == "steady") {
    bench::time_steady_gemm(std::strtoul(argv[2], nullptr, 10));
    return 0;
  }
  if (mode == "source") bench::source_path = argv[2];
  bench::run_to_first_result();
}

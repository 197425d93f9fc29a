#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/cl/program.hpp"

namespace clkiln::api {

/// The argument info of one program's kernels, as a compile gives it. Thread-safe.
class Arguments {
 public:
  using Kernels = std::vector<cl::KernelFacts>;

  /// Each is called once at most, at need. `recover` may be empty, and may give no kernels.
  Arguments(std::function<Kernels()> describe, std::function<Kernels()> recover)
      : describe_(std::move(describe)), recover_(std::move(recover)) {}

  /// Throws cl::Error.
  std::string info(std::string_view kernel, cl_uint index, cl_kernel_arg_info query);

 private:
  [[nodiscard]] cl::Answer answer(std::string_view kernel, cl_uint index,
                                  cl_kernel_arg_info query) const;

  std::mutex mutex_;
  std::function<Kernels()> describe_;
  std::function<Kernels()> recover_;
  Kernels kernels_;
};

}  // namespace clkiln::api

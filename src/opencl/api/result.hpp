#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/packed.hpp"
#include "base/time.hpp"
#include "clkiln/clkiln.h"
#include "opencl/cl/handle.hpp"
#include "opencl/cl/program.hpp"
#include "opencl/scan/recipe.hpp"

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

/// On some drivers a context ends with its last reference, whatever programs it still has.
struct HeldProgram {
  cl::Context context;
  cl::Program program;
  std::vector<cl_device_id> devices;  ///< As it was built for them.
  const cl::Dispatch* functions = nullptr;

  // For a link that takes it as an input.
  bool is_executable = true;
  scan::RecipePtr recipe;  ///< Null for an executable, and where the build had no key.
  bool is_untrusted = false;
};

/// What came of a build on one device.
struct DeviceResult {
  cl_context context = nullptr;
  cl_device_id device = nullptr;
  cl_int status = CL_SUCCESS;
  std::shared_ptr<const HeldProgram> program;  ///< Null on failure.
  std::string log;
  std::string offending_lines;
  std::string problem;  ///< One line on a failure, which names the program and the device.
  cl_uint origin = CLKILN_ORIGIN_COMPILER;
  base::Duration compile_time{};
  base::Packed binary;  ///< Only where the program may hold machine code in its place.
  std::shared_ptr<Arguments> arguments;  ///< Null on failure.
};

/// The binary that a compile gives, for an outcome that has a program. Throws cl::Error.
std::string binary_of(const DeviceResult& outcome);

}  // namespace clkiln::api

/// Counts its own references, so that a hit can hand out the very object that the tier holds.
struct clkiln_result {
  clkiln_result(std::vector<clkiln::api::DeviceResult> all, std::string stack);
  clkiln_result(const clkiln_result&) = delete;
  clkiln_result& operator=(const clkiln_result&) = delete;

  // A hit touches these three alone.
  std::atomic<std::size_t> references = 1;
  cl_int status = CL_SUCCESS;
  cl_program shared_program = nullptr;  ///< If all the devices have the same.

  const std::vector<clkiln::api::DeviceResult> outcomes;
  const std::string backtrace;
  std::vector<clkiln_outcome> views;  ///< Of `outcomes`.
  std::string message;
};

namespace clkiln::api {

/// Owns one reference.
class ResultPtr {
 public:
  ResultPtr() = default;
  explicit ResultPtr(std::vector<DeviceResult> outcomes, std::string backtrace = {})
      : result_(new clkiln_result(std::move(outcomes), std::move(backtrace))) {}
  ResultPtr(const ResultPtr& other) noexcept : result_(other.result_) { retain(result_); }
  ResultPtr(ResultPtr&& other) noexcept : result_(other.detach()) {}
  ResultPtr& operator=(ResultPtr other) noexcept {
    std::swap(result_, other.result_);
    return *this;
  }
  ~ResultPtr() { release(result_); }

  static void retain(clkiln_result* result) noexcept {
    if (result != nullptr) result->references.fetch_add(1, std::memory_order_relaxed);
  }
  static void release(clkiln_result* result) noexcept {
    if (result != nullptr && result->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      destroy(result);
    }
  }

  [[nodiscard]] clkiln_result* get() const { return result_; }
  const clkiln_result* operator->() const { return result_; }
  explicit operator bool() const { return result_ != nullptr; }
  /// Hands the reference to the caller.
  clkiln_result* detach() { return std::exchange(result_, nullptr); }

 private:
  static void destroy(clkiln_result* result) noexcept;

  clkiln_result* result_ = nullptr;
};

}  // namespace clkiln::api

// The OpenCL that the application calls. The library must call the same, and loads none itself.
#pragma once

#include <atomic>

#include "clkiln/clkiln.h"
#include "opencl/cl/dispatch.hpp"
#include "os/mutex.hpp"

namespace clkiln::api {

/// Is never destroyed, since programs outlive their cache. Thread-safe.
class OpenCl {
 public:
  /// That of the configuration, or else the process's. Throws Refusal.
  static OpenCl& of(const clkiln_config& config);

  /// The process's is empty until `find` has had a target: an application may load it late.
  [[nodiscard]] const cl::Dispatch& functions() const { return functions_; }

  /// Does nothing for a target that has neither queue nor context. Throws Refusal.
  void find(const clkiln_target& target) {
    if (!is_found_.load(std::memory_order_acquire)) find_now(target);
  }

 private:
  void find_now(const clkiln_target& target);
  void set(const cl::Dispatch& functions);

  std::atomic<bool> is_found_ = false;
  cl::Dispatch functions_{};
  os::Mutex mutex_;
};

}  // namespace clkiln::api

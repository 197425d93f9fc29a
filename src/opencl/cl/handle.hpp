#pragma once

#include <utility>

#include "opencl/cl/dispatch.hpp"

namespace clkiln::cl {

/// Owns one reference to an OpenCL object. The dispatch table must outlive it.
template <class Object, auto Retain, auto Release>
class Handle {
 public:
  Handle() = default;
  /// Takes over the caller's reference.
  Handle(const Dispatch& cl, Object object) : cl_(&cl), object_(object) {}
  Handle(Handle&& other) noexcept : cl_(other.cl_), object_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(cl_, other.cl_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() {
    if (object_ != nullptr) (cl_->*Release)(object_);
  }

  /// Adds a reference of its own.
  static Handle retain(const Dispatch& cl, Object object) {
    check("retain", (cl.*Retain)(object));
    return Handle(cl, object);
  }

  [[nodiscard]] Object get() const { return object_; }
  /// Hands the reference to the caller.
  Object release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  const Dispatch* cl_ = nullptr;
  Object object_ = nullptr;
};

using Context = Handle<cl_context, &Dispatch::clRetainContext, &Dispatch::clReleaseContext>;
using Program = Handle<cl_program, &Dispatch::clRetainProgram, &Dispatch::clReleaseProgram>;
using Kernel = Handle<cl_kernel, &Dispatch::clRetainKernel, &Dispatch::clReleaseKernel>;

}  // namespace clkiln::cl

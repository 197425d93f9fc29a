// A build, compile or link that the driver really does.
#pragma once

#include <functional>
#include <span>

#include "base/time.hpp"
#include "core/key/bypass.hpp"
#include "opencl/cl/handle.hpp"
#include "opencl/layer/calls.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::layer {

/// The application's callback, which may be null.
struct Callback {
  Notify notify = nullptr;
  void* user_data = nullptr;

  [[nodiscard]] bool is_valid() const { return notify != nullptr || user_data == nullptr; }
  void operator()(cl_program program) const {
    if (notify != nullptr) notify(program, user_data);
  }
};

/// What the application is to be told. By default, that of a hit.
struct Attempt {
  cl_int status = CL_SUCCESS;
  bool notifies = true;  ///< Drivers differ in which failures they call back for.
  /// The program that the driver called back with. A failed link may return none, and still show
  /// its callback one for the log.
  cl::Program shown;
  base::Duration elapsed{};
};

/// Runs `call` to its end. If the application has a callback, the driver gets one of the layer's in
/// its place and so behaves as it would have; the application's must wait until the layer is done,
/// because it may use the program.
Attempt attempt(const Callback& callback, const std::function<cl_int(const Callback&)>& call);

/// With a callback, a driver may return success for a build that fails. This gives the truth.
cl_int outcome_of(const Attempt& attempt, cl_program program, std::span<const cl_device_id> devices,
                  cl_int failure_status);

/// Counts an attempt that went past the engine, unless the driver turned the call down.
/// `program` may be null, and so may `devices`, the call's own list.
void count_bypass(const scan::Recipe& recipe, cl_context context, cl_program program,
                  const cl_device_id* devices, const key::Bypass& cause, const Attempt& attempt);

}  // namespace clkiln::layer

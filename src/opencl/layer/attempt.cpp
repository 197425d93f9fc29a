#include "opencl/layer/attempt.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "base/once.hpp"
#include "opencl/layer/devices.hpp"
#include "opencl/layer/state.hpp"
#include "os/mutex.hpp"

namespace clkiln::layer {
namespace {

// Not an atomic's wait, which can miss its notification under MinGW.
struct Notice {
  std::mutex mutex;
  std::condition_variable arrival;
  bool arrived = false;
  cl::Program program;
};

/// The driver is given a ticket, not an address: after an error it may call back late, or never.
class Notices {
 public:
  std::uintptr_t expect(std::shared_ptr<Notice> notice) {
    const std::lock_guard lock(mutex_);
    expected_.emplace(++last_ticket_, std::move(notice));
    return last_ticket_;
  }

  /// Null if it has been taken.
  std::shared_ptr<Notice> take(std::uintptr_t ticket) {
    const std::lock_guard lock(mutex_);
    auto node = expected_.extract(ticket);
    return node ? std::move(node.mapped()) : nullptr;
  }

 private:
  os::Mutex mutex_;
  std::uintptr_t last_ticket_ = 0;
  std::map<std::uintptr_t, std::shared_ptr<Notice>> expected_;
};

Notices& notices() {
  return base::made_once([] { return Notices(); });
}

void CL_CALLBACK take_notice(cl_program program, void* ticket) {
  const auto notice = notices().take(reinterpret_cast<std::uintptr_t>(ticket));
  if (!notice) return;
  if (program != nullptr && next.clRetainProgram(program) == CL_SUCCESS) {
    notice->program = cl::Program(next, program);
  }
  const std::lock_guard lock(notice->mutex);
  notice->arrived = true;
  notice->arrival.notify_one();
}

}  // namespace

Attempt attempt(const Callback& callback, const std::function<cl_int(const Callback&)>& call) {
  const base::Stopwatch watch;
  if (callback.notify == nullptr) return {.status = call(callback), .elapsed = watch.elapsed()};
  const auto notice = std::make_shared<Notice>();
  const std::uintptr_t ticket = notices().expect(notice);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed.
  const cl_int status = call({take_notice, reinterpret_cast<void*>(ticket)});
  if (status != CL_SUCCESS && notices().take(ticket)) return {status, false, {}, watch.elapsed()};
  std::unique_lock lock(notice->mutex);
  notice->arrival.wait(lock, [&] { return notice->arrived; });
  return {status, true, std::move(notice->program), watch.elapsed()};
}

cl_int outcome_of(const Attempt& attempt, cl_program program, std::span<const cl_device_id> devices,
                  cl_int failure_status) {
  if (attempt.status != CL_SUCCESS) return attempt.status;
  const bool failed = std::ranges::any_of(devices, [&](cl_device_id device) {
    return build_status(program, device) == CL_BUILD_ERROR;
  });
  return failed ? failure_status : CL_SUCCESS;
}

void count_bypass(const scan::Recipe& recipe, cl_context context, cl_program program,
                  const cl_device_id* devices, const key::Bypass& cause, const Attempt& attempt) {
  const cl_int status = attempt.status;
  const bool compiler_ran = status == CL_SUCCESS || status == CL_BUILD_PROGRAM_FAILURE ||
                            status == CL_COMPILE_PROGRAM_FAILURE ||
                            status == CL_LINK_PROGRAM_FAILURE;
  if (!compiler_ran || passing_through) return;
  // The call itself has been made, and must stand.
  the_builder().store().log.record_failure("", {}, [&] {
    const auto all = devices_of(context);
    // The application's list may be odd, and still have been taken.
    const bool names_one = devices != nullptr && std::ranges::count(all, *devices) > 0;
    const cl::Built built{status,
                          program != nullptr ? cl::Program::retain(next, program) : cl::Program()};
    the_builder().record_bypass(recipe, names_one ? *devices : all.at(0), built, cause,
                                attempt.elapsed);
  });
}

}  // namespace clkiln::layer

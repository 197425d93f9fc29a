#include "opencl/api/result.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "opencl/api/ending.hpp"
#include "opencl/api/refusal.hpp"
#include "os/host.hpp"

namespace clkiln::api {
namespace {

/// Indented, and safe to print: a log quotes the source.
std::string indented(std::string text) {
  std::ranges::replace(text, '\t', ' ');
  std::string lines;
  for (const std::string_view line : base::split(text, "\r\n")) {
    lines += base::concat("\n  ", base::printable(line));
  }
  return lines;
}

std::string failure_report(const DeviceResult& outcome) {
  std::string report = outcome.problem + indented(outcome.log);
  if (!outcome.offending_lines.empty()) {
    report += "\nThe lines at fault:" + indented(outcome.offending_lines);
  }
  return report;
}

}  // namespace

std::string binary_of(const DeviceResult& outcome) {
  if (!outcome.binary.empty()) return outcome.binary.unpack();
  const HeldProgram& held = *outcome.program;
  return cl::binary_of(*held.functions, held.program.get(), outcome.device, held.devices);
}

void ResultPtr::destroy(clkiln_result* result) noexcept {
  const os::CallerGuard caller_guard;  // The driver may close and delete files.
  if (is_exiting()) return keep_forever(result);
  delete result;
}

std::string Arguments::info(std::string_view kernel, cl_uint index, cl_kernel_arg_info query) {
  const std::lock_guard lock(mutex_);
  if (describe_) kernels_ = describe_();
  describe_ = nullptr;
  if (recover_ && answer(kernel, index, query).status == CL_KERNEL_ARG_INFO_NOT_AVAILABLE) {
    Kernels recovered = std::exchange(recover_, nullptr)();
    if (!recovered.empty()) kernels_ = std::move(recovered);
  }
  const cl::Answer found = answer(kernel, index, query);
  require(found.status == CL_SUCCESS, found.status,
          "the driver gives no argument info; build with -cl-kernel-arg-info");
  return found.bytes;
}

cl::Answer Arguments::answer(std::string_view kernel, cl_uint index,
                             cl_kernel_arg_info query) const {
  const auto facts = std::ranges::find(kernels_, kernel, &cl::KernelFacts::name);
  if (facts == kernels_.end()) {
    throw Refusal(CL_INVALID_KERNEL_NAME,
                  base::concat("the program has no kernel \"", base::printable(kernel), "\""));
  }
  require(index < facts->arguments.size(), CL_INVALID_ARG_INDEX,
          "the kernel has no argument of that index");
  require(std::ranges::count(cl::kArgumentQueries, query) > 0, CL_INVALID_VALUE,
          "the query is unknown; use a CL_KERNEL_ARG_* value");
  return facts->arguments.at(index, query);
}

}  // namespace clkiln::api

clkiln_result::clkiln_result(std::vector<clkiln::api::DeviceResult> all, std::string stack)
    : outcomes(std::move(all)), backtrace(std::move(stack)) {
  for (const clkiln::api::DeviceResult& outcome : outcomes) {
    views.push_back(
        {.context = outcome.context,
         .device = outcome.device,
         .status = outcome.status,
         .program = outcome.program ? outcome.program->program.get() : nullptr,
         .log = outcome.log.c_str(),
         .offending_lines = outcome.offending_lines.c_str(),
         .origin = outcome.origin,
         .compile_seconds = std::chrono::duration<double>(outcome.compile_time).count()});
    if (outcome.status == CL_SUCCESS) continue;
    if (status == CL_SUCCESS) status = outcome.status;
    message += (message.empty() ? "" : "\n") + clkiln::api::failure_report(outcome);
  }
  const auto like_first = [&](const auto& view) { return view.program == views.front().program; };
  if (!views.empty() && std::ranges::all_of(views, like_first)) {
    shared_program = views.front().program;
  }
}

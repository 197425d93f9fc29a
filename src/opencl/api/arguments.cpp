#include "opencl/api/arguments.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "opencl/api/refusal.hpp"

namespace clkiln::api {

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

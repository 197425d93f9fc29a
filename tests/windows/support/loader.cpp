// An OpenCL.dll that stands in for the Khronos loader, which cannot be had for Windows here. It
// loads the one driver in OCL_ICD_FILENAMES and the layers in OPENCL_LAYERS, by paths in the
// process's code page, as that one does. Unlike it, it does so in an elevated process too, which
// under Wine is every one. Its exports are those of the shim.

#include <CL/cl_layer.h>
#include <windows.h>

#include <cstdlib>

#include "opencl/layer/shim/stack.hpp"
#include "support/text.hpp"

namespace clkiln::shim {
namespace {

template <class Function>
Function function_in(const std::string& library, const char* name) {
  HMODULE module = LoadLibraryA(library.c_str());
  void* address =
      module != nullptr ? reinterpret_cast<void*>(GetProcAddress(module, name)) : nullptr;
  return reinterpret_cast<Function>(address);
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Table stack_layers_on_driver() {
  const auto address_of = function_in<void* (*)(const char*)>(variable("OCL_ICD_FILENAMES"),
                                                              "clGetExtensionFunctionAddress");
  if (address_of == nullptr) return {};
  cl_platform_id platform = nullptr;
  reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(address_of("clIcdGetPlatformIDsKHR"))(1, &platform,
                                                                                    nullptr);
  const cl::Dispatch* table = *reinterpret_cast<const cl::Dispatch* const*>(platform);
  for (const std::string& layer : support::split(variable("OPENCL_LAYERS"), ";")) {
    const auto initialize = function_in<decltype(&clInitLayer)>(layer, "clInitLayer");
    cl_uint entries = sizeof *table / sizeof(void*);
    if (initialize != nullptr) initialize(entries, table, &entries, &table);
  }
  return {*table};
}

}  // namespace

const Table& top() noexcept {
  static const Table kTop = stack_layers_on_driver();
  return kTop;
}

}  // namespace clkiln::shim

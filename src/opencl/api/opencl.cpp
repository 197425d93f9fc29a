#include "opencl/api/opencl.hpp"

#include <cstring>
#include <list>
#include <mutex>
#include <optional>

#include "base/once.hpp"
#include "base/text.hpp"
#include "opencl/api/refusal.hpp"
#include "os/module.hpp"

namespace clkiln::api {
namespace {

/// The first that is missing of those that a build of source needs; null if none is.
const char* missing_function(const cl::Dispatch& cl) {
#define CLKILN_NEED(name) \
  if (cl.name == nullptr) return #name
  CLKILN_NEED(clGetPlatformInfo);
  CLKILN_NEED(clGetDeviceInfo);
  CLKILN_NEED(clGetContextInfo);
  CLKILN_NEED(clRetainContext);
  CLKILN_NEED(clReleaseContext);
  CLKILN_NEED(clGetCommandQueueInfo);
  CLKILN_NEED(clRetainCommandQueue);
  CLKILN_NEED(clReleaseCommandQueue);
  CLKILN_NEED(clCreateProgramWithSource);
  CLKILN_NEED(clCreateProgramWithBinary);
  CLKILN_NEED(clBuildProgram);
  CLKILN_NEED(clGetProgramInfo);
  CLKILN_NEED(clGetProgramBuildInfo);
  CLKILN_NEED(clRetainProgram);
  CLKILN_NEED(clReleaseProgram);
  CLKILN_NEED(clCreateKernel);
  CLKILN_NEED(clCreateKernelsInProgram);
  CLKILN_NEED(clGetKernelInfo);
  CLKILN_NEED(clReleaseKernel);
#undef CLKILN_NEED
  return nullptr;
}

/// The handle of any other driver may hold anything, or be no address at all.
bool is_of_icd(const void* object) {
  if (!os::is_mapped(object)) return false;
  const cl::Dispatch* table = *static_cast<const cl::Dispatch* const*>(object);
  return os::is_mapped(table) && os::is_mapped(&table->clBuildProgram) &&
         !os::library_holding(reinterpret_cast<const void*>(table->clBuildProgram)).empty();
}

// A loader comes first, so that its layers see the calls. An ICD that exports the functions may not
// be the driver of every context, so it comes last.
cl::Dispatch functions_for(const void* object) {
  std::optional<cl::Dispatch> of_an_icd;
  for (const os::Library& library : os::Library::with_function("clBuildProgram")) {
    const cl::Dispatch functions =
        cl::bind_functions([&](const char* name) { return library.symbol(name); });
    if (missing_function(functions) != nullptr) continue;
    if (library.symbol("clIcdGetPlatformIDsKHR") == nullptr) return functions;
    if (!of_an_icd) of_an_icd = functions;
  }
  if (is_of_icd(object)) return cl::functions_of_objects();
  if (of_an_icd) return *of_an_icd;
  throw Refusal(CL_INVALID_OPERATION,
                "no library of this process exports OpenCL's functions; give them to "
                "clkiln_cache_create as find_function");
}

}  // namespace

OpenCl& OpenCl::of(const clkiln_config& config) {
  if (config.find_function == nullptr) return base::made_once([] { return OpenCl(); });
  const cl::Dispatch functions = cl::bind_functions(
      [&](const char* name) { return config.find_function(name, config.find_function_data); });
  if (const char* name = missing_function(functions))
    throw Refusal(CL_INVALID_VALUE, base::concat("find_function does not give ", name));

  struct Given {
    os::Mutex mutex;
    std::list<OpenCl> all;
  };
  Given& given = base::made_once([] { return Given(); });
  std::list<OpenCl> made(1);
  made.front().set(functions);
  const std::lock_guard lock(given.mutex);
  for (OpenCl& known : given.all) {
    if (std::memcmp(&known.functions_, &functions, sizeof functions) == 0) return known;
  }
  given.all.splice(given.all.end(), made);
  return given.all.back();
}

void OpenCl::find_now(const clkiln_target& target) {
  if (target.queue != nullptr) {
    set(functions_for(target.queue));
  } else if (target.context != nullptr) {
    set(functions_for(target.context));
  }
}

void OpenCl::set(const cl::Dispatch& functions) {
  const std::lock_guard lock(mutex_);
  if (is_found_) return;
  functions_ = functions;
  is_found_ = true;
}

}  // namespace clkiln::api

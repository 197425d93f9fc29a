// What a loader calls, and the Python module.

#include <CL/cl_layer.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <type_traits>

#include "base/text.hpp"
#include "core/engine/order_keeper.hpp"
#include "core/service/client/launch.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/cl/loader_search.hpp"
#include "opencl/cl/variables.hpp"
#include "opencl/drivers/pocl/launch_watch.hpp"
#include "opencl/layer/calls.hpp"
#include "opencl/layer/devices.hpp"
#include "opencl/layer/edge.hpp"
#include "opencl/layer/state.hpp"
#include "os/host.hpp"
#include "os/module.hpp"
#include "os/system.hpp"

namespace clkiln::layer {
namespace {

constexpr cl_uint kTableEntries = sizeof(cl::Dispatch) / sizeof(void*);

cl::Dispatch own_table{};

/// Set once `next` is filled in. The loader orders that before any call, but ThreadSanitizer cannot
/// see into the loader.
std::atomic<bool> is_in_place = false;

/// For a call in which drivers start up, and so read their variables.
template <auto Entry, class Function = std::remove_reference_t<decltype(next.*Entry)>>
struct Starting;

template <auto Entry, class Result, class... Arguments>
struct Starting<Entry, Result (*)(Arguments...)> {
  static Result call(Arguments... arguments) {
    cl::watch_float_mode();
    if (is_in_place) watch_drivers();
    return (next.*Entry)(arguments...);
  }
};

/// Calls `visit(name, entry, function)` for each function that the layer stands in for.
template <class Visit>
void each_function(Visit visit) {
#define CLKILN_OWN(name, function) visit(#name, &cl::Dispatch::name, Guarded<function>::call)
#define CLKILN_STARTING(name) CLKILN_OWN(name, Starting<&cl::Dispatch::name>::call)
  CLKILN_STARTING(clGetPlatformIDs);
  CLKILN_STARTING(clGetDeviceIDs);
  CLKILN_STARTING(clCreateContext);
  CLKILN_STARTING(clCreateContextFromType);
  CLKILN_OWN(clCreateProgramWithSource, create_with_source);
  CLKILN_OWN(clCreateProgramWithIL, create_with_il);
  CLKILN_OWN(clSetProgramSpecializationConstant, set_constant);
  CLKILN_OWN(clRetainProgram, retain_program);
  CLKILN_OWN(clReleaseProgram, release_program);
  CLKILN_OWN(clBuildProgram, build_program);
  CLKILN_OWN(clCompileProgram, compile_program);
  CLKILN_OWN(clLinkProgram, link_program);
  CLKILN_OWN(clGetProgramInfo, get_program_info);
  CLKILN_OWN(clGetProgramBuildInfo, get_build_info);
  CLKILN_OWN(clGetContextInfo, get_context_info);
  CLKILN_OWN(clCreateKernel, create_kernel);
  CLKILN_OWN(clCreateKernelsInProgram, create_kernels);
  CLKILN_OWN(clCloneKernel, clone_kernel);
  CLKILN_OWN(clRetainKernel, retain_kernel);
  CLKILN_OWN(clReleaseKernel, release_kernel);
  CLKILN_OWN(clGetKernelInfo, get_kernel_info);
  CLKILN_OWN(clGetKernelArgInfo, get_argument_info);
  CLKILN_OWN(clGetExtensionFunctionAddress, get_extension);
  CLKILN_OWN(clGetExtensionFunctionAddressForPlatform, get_platform_extension);
#undef CLKILN_STARTING
#undef CLKILN_OWN
}

void stand_over(const cl::Dispatch& target) {
  next = own_table = target;
  each_function([](std::string_view, auto entry, auto function) {
    if (next.*entry != nullptr) own_table.*entry = function;
  });
  is_in_place = true;
}

/// ocl-icd ends OPENCL_LAYERS at its first colon, in place, so children would lose this layer.
void repair_layer_list() {
  const auto whole = os::get_variable(opencl::kLayerListVariable);
  const auto left = os::get_variable("OPENCL_LAYERS");
  if (!whole || !left || left->empty()) return;
  const auto wanted = base::split(*whole, os::kListSeparator);
  if (wanted.empty() || base::contains(*left, wanted.back())) return;
  if (*left == wanted.front()) {
    os::set_variable("OPENCL_LAYERS", *whole);
  } else if (wanted.back() == os::library_holding(&own_table).string()) {
    // A script has put another layer in front since the list was made.
    os::set_variable("OPENCL_LAYERS", base::concat(*left, os::kListSeparator, wanted.back()));
  }
}

/// The layer has one place in a process. It moves only if the application has unloaded its loader
/// and loaded it again.
bool is_placed_elsewhere(const cl::Dispatch& target) {
  return next.clBuildProgram != nullptr && next.clBuildProgram != target.clBuildProgram &&
         !os::library_holding(reinterpret_cast<const void*>(next.clBuildProgram)).empty();
}

cl_int initialize(cl_uint entries, const cl::Dispatch* target, cl_uint* entries_out,
                  const cl::Dispatch** table_out) {
  if (target == nullptr || entries_out == nullptr || table_out == nullptr) return CL_INVALID_VALUE;
  *entries_out = std::min(entries, kTableEntries);
  cl::Dispatch padded{};
  std::memcpy(&padded, target, *entries_out * sizeof(void*));

  repair_layer_list();
  if (os::get_variable(service::kHelperVariable) || is_placed_elsewhere(padded)) {
    *table_out = target;
  } else {
    cl::layers_below();
    stand_over(padded);
    *table_out = &own_table;
  }
  return CL_SUCCESS;
}

/// Asks clGetLayerInfo for the address of the function below. Only python/clkiln/_layer.py does.
constexpr cl_layer_info kExitWorkQuery = 0x6b696c6e;

/// Queues now what the process's exit would, since Python's module waits before that exit.
cl_int queue_exit_work(cl_bool is_ending) {
  if (is_ending == CL_TRUE) {
    pocl::take_last_look_at_launches();
  } else {
    pocl::look_at_launches();
  }
  engine::keep_orders();
  return CL_SUCCESS;
}

}  // namespace

void* own_function(std::string_view name) {
  void* address = nullptr;
  each_function([&](std::string_view own_name, auto entry, auto) {
    if (own_name == name) address = reinterpret_cast<void*>(own_table.*entry);
  });
  return address;
}

}  // namespace clkiln::layer

// NOLINTBEGIN(readability-identifier-naming): the names are the specification's.
extern "C" {

CLKILN_VISIBLE cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
                                                 void* param_value, size_t* param_value_size_ret) {
  using namespace clkiln::layer;
  const Reply reply{param_value_size, param_value, param_value_size_ret};
  switch (param_name) {
    case CL_LAYER_API_VERSION:
      return reply.scalar<cl_layer_api_version>(CL_LAYER_API_VERSION_100);
    case CL_LAYER_NAME:
      return reply.text("clkiln");
    case kExitWorkQuery:
      return reply.scalar(&Guarded<queue_exit_work>::call);
    default:
      return CL_INVALID_VALUE;
  }
}

CLKILN_VISIBLE cl_int CL_API_CALL clInitLayer(cl_uint num_entries,
                                              const cl_icd_dispatch* target_dispatch,
                                              cl_uint* num_entries_ret,
                                              const cl_icd_dispatch** layer_dispatch_ret) {
  using namespace clkiln::layer;
  return Guarded<initialize>::call(num_entries, target_dispatch, num_entries_ret,
                                   layer_dispatch_ret);
}

CLKILN_VISIBLE cl_int CL_API_CALL clInitLayerWithProperties(
    cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
    const cl_icd_dispatch** layer_dispatch_ret, const cl_properties* /*properties*/) {
  using namespace clkiln::layer;
  return Guarded<initialize>::call(num_entries, target_dispatch, num_entries_ret,
                                   layer_dispatch_ret);
}

/// Loaders call this at exit, when the driver may be gone: the layer lets go of nothing.
CLKILN_VISIBLE cl_int CL_API_CALL clDeinitLayer() {
  return CL_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

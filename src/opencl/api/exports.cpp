// The functions of clkiln.h. Exceptions end here, as a status and a message.
#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <type_traits>

#include "base/once.hpp"
#include "clkiln/clkiln.h"
#include "opencl/api/batch.hpp"
#include "opencl/api/cache.hpp"
#include "opencl/api/ending.hpp"
#include "opencl/api/refusal.hpp"
#include "opencl/api/request.hpp"
#include "os/host.hpp"
#include "os/mutex.hpp"

struct clkiln_cache {
  /// Shared with asynchronous builds, whose callback may destroy this handle.
  std::shared_ptr<clkiln::api::Cache> cache;
  clkiln::api::Background background;
};

namespace clkiln::api {
namespace {

// A thread does not own its message: MinGW runs a thread_local's destructor on storage that has
// been overwritten, and an exit handler runs after the main thread's. A new thread that gets the id
// of one that has ended takes its place.
struct Messages {
  os::Mutex mutex;
  std::map<std::thread::id, std::string> by_thread;
};

thread_local const char* last_message = "";

/// Makes `message` the calling thread's last error, and returns `status`.
cl_int fail(cl_int status, const char* message) noexcept {
  try {
    std::string copy = message;
    Messages& messages = base::made_once([] { return Messages(); });
    const std::lock_guard lock(messages.mutex);
    last_message = (messages.by_thread[std::this_thread::get_id()] = std::move(copy)).c_str();
  } catch (const std::bad_alloc&) {
    last_message = "out of memory";
  }
  return status;
}

/// `function` gives a status, or nothing for success.
template <class Function>
cl_int guarded(Function function) noexcept {
  const os::CallerGuard caller_guard;
  try {
    if constexpr (std::is_void_v<decltype(function())>) {
      function();
      return CL_SUCCESS;
    } else {
      return function();
    }
  } catch (const cl::Error& error) {
    return fail(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(CL_OUT_OF_HOST_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(CL_OUT_OF_RESOURCES, error.what());
  }
}

Cache& cache_of(const clkiln_cache* handle) {
  require(handle != nullptr, CL_INVALID_VALUE, "the cache is null");
  return *handle->cache;
}

Targets targets_of(const clkiln_target* targets, std::size_t count) {
  require(targets != nullptr || count == 0, CL_INVALID_VALUE, "the array of targets is null");
  return {targets, count};
}

/// Hands over the result that `build` returns.
template <class Build>
cl_int deliver(clkiln_result** out, Build build) noexcept {
  if (out != nullptr) *out = nullptr;
  return guarded([&] {
    ResultPtr result = build();
    const cl_int status = result->status;
    if (status != CL_SUCCESS) fail(status, result->message.c_str());
    if (out != nullptr) *out = result.detach();
    return status;
  });
}

/// Behind clkiln_build. Never destroyed, since a thread may be building while the process exits.
Cache& process_cache() {
  return base::made_once([] { return Cache(clkiln_config{}); });
}

void start_async(clkiln_cache& handle, StartedBuilds pending, clkiln_done done, void* data) {
  // Made now, so that `done` has something to be called with however little memory is left then.
  const ResultPtr exhausted({{.status = CL_OUT_OF_HOST_MEMORY, .problem = "out of memory"}});
  handle.background.post([cache = handle.cache, pending = std::move(pending), exhausted, done, data,
                          under_way = std::make_shared<BuildUnderWay>()]() mutable {
    ResultPtr result = exhausted;
    guarded([&] { result = cache->finish(std::exchange(pending, {}), Unsupported::kFails); });
    under_way.reset();  // A callback may wait for the very thread that exits.
    if (done != nullptr) call_back([&] { done(result.get(), data); });
  });
}

cl_program program_in(const clkiln_result* result, cl_device_id device) {
  require(result != nullptr, CL_INVALID_VALUE, "the result is null");
  if (device == nullptr) {
    if (result->shared_program != nullptr) return result->shared_program;
    require(result->status == CL_SUCCESS, result->status, result->message.c_str());
    throw Refusal(CL_INVALID_VALUE, "the devices do not share one program; ask for a device's own");
  }
  const auto found = std::ranges::find(result->views, device, &clkiln_outcome::device);
  require(found != result->views.end(), CL_INVALID_DEVICE,
          "the result has no program for that device: it was not built for it");
  require(found->status == CL_SUCCESS, found->status, result->message.c_str());
  return found->program;
}

/// That of the first device for a null one.
const DeviceResult& success_in(const clkiln_result* result, cl_device_id device) {
  require(result != nullptr, CL_INVALID_VALUE, "the result is null");
  const auto found = std::ranges::find_if(result->outcomes, [&](const DeviceResult& outcome) {
    return device == nullptr || outcome.device == device;
  });
  require(found != result->outcomes.end(), CL_INVALID_DEVICE,
          "the result has nothing for that device: it was not built for it");
  require(found->status == CL_SUCCESS, found->status, result->message.c_str());
  return *found;
}

/// As OpenCL's queries do.
cl_int reply_with(const std::string& bytes, std::size_t room, void* value, std::size_t* size_out) {
  if (size_out != nullptr) *size_out = bytes.size();
  if (value == nullptr) return CL_SUCCESS;
  require(room >= bytes.size(), CL_INVALID_VALUE,
          "the answer is larger than the room for it; ask for its size first");
  bytes.copy(static_cast<char*>(value), bytes.size());
  return CL_SUCCESS;
}

}  // namespace
}  // namespace clkiln::api

namespace api = clkiln::api;

cl_program clkiln_build(cl_context context, const char* source, const char* options,
                        cl_int* error) {
  cl_program program = nullptr;
  const cl_int status = api::guarded([&] {
    const clkiln_request request{
        .size = sizeof request, .source = clkiln_str(source), .options = clkiln_str(options)};
    const api::ResultPtr result =
        api::process_cache().build_privately({.context = context}, request);
    cl_program shared = api::program_in(result.get(), nullptr);
    program =
        clkiln::cl::Program::retain(*result->outcomes.front().program->functions, shared).release();
  });
  if (error != nullptr) *error = status;
  return program;
}

const char* clkiln_last_error() {
  return api::last_message;
}

cl_int clkiln_flush() {
  return api::guarded([] { api::flush_all(); });
}

const char* clkiln_version() {
  return CLKILN_VERSION;
}

cl_int clkiln_source_add(clkiln_source* source, clkiln_text name, clkiln_text text) {
  return api::guarded([&] {
    api::require(source != nullptr, CL_INVALID_VALUE, "the source is null");
    api::require(api::present(text), CL_INVALID_VALUE, "the text of a part is null");
    source->source.add(api::view(name), api::view(text));
  });
}

void clkiln_result_retain(clkiln_result* result) {
  api::ResultPtr::retain(result);
}

void clkiln_result_release(clkiln_result* result) {
  api::ResultPtr::release(result);
}

cl_int clkiln_result_status(const clkiln_result* result) {
  return result != nullptr ? result->status : CL_INVALID_VALUE;
}

const char* clkiln_result_message(const clkiln_result* result) {
  return result != nullptr ? result->message.c_str() : "the result is null";
}

const char* clkiln_result_backtrace(const clkiln_result* result) {
  return result != nullptr ? result->backtrace.c_str() : "";
}

cl_program clkiln_result_program(const clkiln_result* result, cl_device_id device) {
  // Part of every hit, where the guard's two atomic exchanges would count.
  if (result != nullptr && device == nullptr && result->shared_program != nullptr)
    return result->shared_program;
  cl_program program = nullptr;
  api::guarded([&] { program = api::program_in(result, device); });
  return program;
}

cl_int clkiln_result_binary(const clkiln_result* result, cl_device_id device, size_t size,
                            void* binary, size_t* size_out) {
  return api::guarded([&] {
    return api::reply_with(api::binary_of(api::success_in(result, device)), size, binary, size_out);
  });
}

cl_int clkiln_result_argument_info(const clkiln_result* result, cl_device_id device,
                                   const char* kernel, cl_uint index, cl_uint query, size_t size,
                                   void* value, size_t* size_out) {
  return api::guarded([&] {
    api::require(kernel != nullptr, CL_INVALID_VALUE, "the kernel's name is null");
    api::Arguments& arguments = *api::success_in(result, device).arguments;
    return api::reply_with(arguments.info(kernel, index, query), size, value, size_out);
  });
}

const clkiln_outcome* clkiln_result_outcome(const clkiln_result* result, size_t index) {
  return result != nullptr && index < result->views.size() ? &result->views[index] : nullptr;
}

clkiln_cache* clkiln_cache_create(const clkiln_config* config, cl_int* error) {
  clkiln_cache* handle = nullptr;
  const cl_int status = api::guarded(
      [&] { handle = new clkiln_cache{std::make_shared<api::Cache>(api::readable(config))}; });
  if (error != nullptr) *error = status;
  return handle;
}

void clkiln_cache_destroy(clkiln_cache* cache) {
  const clkiln::os::CallerGuard caller_guard;
  if (api::has_left_builds()) return api::keep_forever(cache);
  if (cache != nullptr && api::is_exiting())
    api::keep_forever(new (std::nothrow) std::shared_ptr<api::Cache>(cache->cache));
  delete cache;
}

cl_int clkiln_cache_build(clkiln_cache* cache, const clkiln_target* targets, size_t target_count,
                          const clkiln_request* request, clkiln_result** result) {
  return api::deliver(result, [&] {
    return api::cache_of(cache).build(api::targets_of(targets, target_count), request);
  });
}

cl_int clkiln_cache_build_async(clkiln_cache* cache, const clkiln_target* targets,
                                size_t target_count, const clkiln_request* request,
                                clkiln_done done, void* data) {
  return api::guarded([&] {
    api::StartedBuilds pending =
        api::cache_of(cache).start(api::targets_of(targets, target_count), {&request, 1});
    api::start_async(*cache, std::move(pending), done, data);
  });
}

cl_int clkiln_cache_fill(clkiln_cache* cache, const clkiln_target* targets, size_t target_count,
                         const clkiln_request* const* requests, size_t request_count,
                         clkiln_result** result) {
  return api::deliver(result, [&] {
    api::require(requests != nullptr || request_count == 0, CL_INVALID_VALUE,
                 "the array of requests is null");
    api::Cache& own = api::cache_of(cache);
    return own.finish(own.start(api::targets_of(targets, target_count), {requests, request_count}),
                      api::Unsupported::kPassedOver);
  });
}

cl_int clkiln_cache_set_defaults(clkiln_cache* cache, const clkiln_target* target,
                                 clkiln_text options, clkiln_text header) {
  return api::guarded([&] {
    api::require(target != nullptr, CL_INVALID_VALUE, "the target is null");
    api::validate_options(options);
    api::cache_of(cache).set_defaults(
        *target, {std::string(api::view(options)), std::string(api::view(header))});
  });
}

void clkiln_cache_forget(clkiln_cache* cache, cl_context context) {
  api::guarded([&] { api::cache_of(cache).forget(context); });
}

void clkiln_cache_clear(clkiln_cache* cache) {
  api::guarded([&] { api::cache_of(cache).clear(); });
}

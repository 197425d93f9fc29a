#include "opencl/api/last_error.hpp"

#include <map>
#include <mutex>
#include <new>
#include <string>
#include <thread>

#include "base/once.hpp"
#include "os/mutex.hpp"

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

}  // namespace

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

const char* last_error() noexcept {
  return last_message;
}

}  // namespace clkiln::api

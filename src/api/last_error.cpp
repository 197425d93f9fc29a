#include "api/last_error.hpp"

#include <cstring>
#include <new>
#include <utility>

namespace clkiln::api {
namespace {

// A plain pointer stays usable in an exit handler, which runs after the main thread's destructors.
thread_local char* last_message = nullptr;

struct MessageReaper {
  ~MessageReaper() { delete[] std::exchange(last_message, nullptr); }
};

}  // namespace

cl_int fail(cl_int status, const char* message) noexcept {
  thread_local const MessageReaper reaper;
  const std::size_t size = std::strlen(message) + 1;
  char* copy = new (std::nothrow) char[size];
  if (copy != nullptr) std::memcpy(copy, message, size);
  delete[] std::exchange(last_message, copy);
  return status;
}

const char* last_error() noexcept {
  return last_message != nullptr ? last_message : "";
}

}  // namespace clkiln::api

// The options and headers that the application has set for its devices and queues.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "opencl/api/target.hpp"
#include "os/mutex.hpp"

namespace clkiln::api {

/// Stands for the content of the defaults of a list of devices. Zero if none has any.
using Stamp = std::array<std::uint64_t, 2>;

struct Preamble {
  std::string options;
  std::string header;
};

/// Thread-safe.
class Defaults {
 public:
  explicit Defaults(const cl::Dispatch& cl) : cl_(cl) {}

  /// For the target's queue, or else for each of its devices. An empty preamble removes theirs.
  void set(const ResolvedTarget& resolved, const Preamble& preamble);
  /// Lets go of the context's queues.
  void forget(cl_context context);

  /// Allocates nothing.
  Stamp stamp(const ResolvedTarget& resolved);

  struct Snapshot {
    std::vector<Preamble> preambles;  ///< One for each device.
    Stamp stamp{};
  };
  Snapshot snapshot(const ResolvedTarget& resolved);

 private:
  using Queue = cl::Handle<cl_command_queue, &cl::Dispatch::clRetainCommandQueue,
                           &cl::Dispatch::clReleaseCommandQueue>;

  /// Holds its queue or device, so that no other can inherit it with the address.
  struct Entry {
    Preamble preamble;
    Stamp stamp{};
    cl_context context = nullptr;  ///< Of the queue.
    Queue queue;
    Device device;
  };
  using Entries = std::map<const void*, Entry>;

  void replace(const void* owner, Entry entry);
  /// Calls `visit` under the lock for each device, with its entry or null, and sums their stamps.
  template <class Visit>
  Stamp visit_entries(const ResolvedTarget& resolved, Visit visit);

  const cl::Dispatch& cl_;
  std::atomic<bool> ever_set_ = false;
  os::Mutex mutex_;
  Entries entries_;
};

}  // namespace clkiln::api

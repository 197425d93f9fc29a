// A target, however it was given, as a context and a list of devices.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "clkiln/clkiln.h"
#include "opencl/cl/handle.hpp"

namespace clkiln::api {

using Devices = std::span<const cl_device_id>;

/// Borrows the target's handles. Throws Refusal.
class ResolvedTarget {
 public:
  /// Allocates nothing, unless it must list a context of more than kInlineDevices.
  ResolvedTarget(const cl::Dispatch& cl, const clkiln_target& target);

  /// Refuses null, foreign and repeated devices. No program is ever kept for those, so a hit can do
  /// without this.
  void validate(const cl::Dispatch& cl) const;

  /// Null unless the target was one.
  [[nodiscard]] cl_command_queue queue() const { return queue_; }
  [[nodiscard]] cl_context context() const { return context_; }
  [[nodiscard]] Devices devices() const {
    if (!listed_.empty()) return listed_;
    return many_.empty() ? Devices(few_.data(), few_count_) : Devices(many_);
  }

 private:
  static constexpr std::size_t kInlineDevices = 32;

  void read_queue(const cl::Dispatch& cl, const clkiln_target& target);
  void read_context(const cl::Dispatch& cl);

  cl_command_queue queue_;
  cl_context context_;
  Devices listed_;
  std::array<cl_device_id, kInlineDevices> few_;
  std::size_t few_count_ = 0;
  std::vector<cl_device_id> many_;
};

using Device =
    cl::Handle<cl_device_id, &cl::Dispatch::clRetainDevice, &cl::Dispatch::clReleaseDevice>;

/// Throws Refusal.
cl::Context hold(const cl::Dispatch& cl, cl_context context);

/// Keeps a sub-device from going, and another from taking its address. A root device needs no such
/// thing, and gets an empty handle.
Device hold(const cl::Dispatch& cl, cl_device_id device);

/// For messages.
std::string device_name(const cl::Dispatch& cl, cl_device_id device);

}  // namespace clkiln::api

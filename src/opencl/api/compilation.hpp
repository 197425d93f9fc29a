#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "opencl/api/result.hpp"
#include "opencl/api/source.hpp"
#include "opencl/api/target.hpp"
#include "opencl/build/builder.hpp"

namespace clkiln::api {

/// A result may need its engine after the cache has gone, to recover argument info.
using BuilderPtr = std::shared_ptr<opencl::Builder>;

/// One build, compile or link, with one set of options, for some devices of one context.
struct Input {
  std::string name;  ///< For messages; may be empty.
  cl_context context = nullptr;
  std::vector<cl_device_id> devices;
  Source source;  ///< Empty for IL and for a link.
  std::optional<std::string> options;
  scan::Recipe rest;  ///< What is the same for all devices: kind, IL, constants and headers.
  std::vector<std::shared_ptr<const HeldProgram>> linked;

  [[nodiscard]] scan::Recipe recipe() const;
};

/// An input that is built once, by whichever thread needs it first. So nobody ever waits for
/// work that is itself waiting in a queue.
class Compilation {
 public:
  explicit Compilation(Input input) : input_(std::move(input)) {}

  [[nodiscard]] const Input& input() const { return input_; }
  /// An outcome for each device. Waits if another thread is at it.
  const std::vector<DeviceResult>& run(const BuilderPtr& builder,
                                       service::Batch* workers = nullptr);

 private:
  const Input input_;
  std::mutex mutex_;
  std::vector<DeviceResult> outcomes_;
};

/// The same for devices that share entries. Zero for one that cannot be identified.
base::Digest device_model(opencl::Builder& builder, cl_device_id device);

/// 'cannot build "axpy" for "the device": <why>'.
std::string problem_text(const cl::Dispatch& cl, std::string_view name, cl_device_id device,
                         std::string_view why);

}  // namespace clkiln::api

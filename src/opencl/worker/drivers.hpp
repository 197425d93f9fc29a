#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "core/service/client/protocol.hpp"
#include "core/service/worker_process.hpp"
#include "opencl/build/builder.hpp"
#include "opencl/drivers/nvidia/machine_code.hpp"

namespace clkiln::worker {

using service::NeedsNewWorker;
using service::Unreproducible;

/// What a worker keeps from one request to the next: the drivers, and a context for each device.
class Drivers {
 public:
  struct Device {
    cl_device_id id = nullptr;
    std::shared_ptr<const cl::Identity> identity;
    cl_context context = nullptr;
  };

  /// What drivers take from their process when they start.
  struct Setup {
    bool private_caches = false;
    os::FloatMode float_mode;

    bool operator==(const Setup&) const = default;
  };

  /// `scratch` is this worker's own folder.
  Drivers(const settings::Settings& settings, base::Path scratch);

  opencl::Builder& builder() { return builder_; }
  store::Store& store() { return builder_.store(); }
  [[nodiscard]] const base::Path& scratch() const { return scratch_; }
  /// Where a driver's cache lies if it is private.
  [[nodiscard]] base::Path private_cache(const cl::Quirks& quirks) const {
    return scratch_ / quirks.name;
  }
  [[nodiscard]] bool has_private_caches() const { return setup_ && setup_->private_caches; }
  /// In the cache that the driver has now.
  nvidia::MachineCodeCache& machine_codes(const cl::Quirks& quirks) {
    const base::Path folder = cl::own_cache_folder(quirks);
    return machine_codes_.try_emplace(folder, folder, has_private_caches()).first->second;
  }
  /// Whether an earlier request has left files in the drivers' caches.
  [[nodiscard]] bool is_used() const { return requests_ > 1; }

  /// Each request calls this before it looks for a device. Drivers read the choice when they load,
  /// so this throws NeedsNewWorker if an earlier request chose otherwise.
  void set_up(const Setup& setup);

  /// The first device that fits. `fits` may throw base::Error for one that does not.
  std::optional<Device> find(const std::function<bool(const cl::Identity&)>& fits);
  std::optional<Device> find(const base::Digest& fingerprint);

  /// The one path, for a request with one device. Throws if it should have stored an entry, and has
  /// not.
  opencl::Target run(opencl::BuildRequest& request);

 private:
  opencl::Builder builder_;
  base::Path scratch_;
  int requests_ = 0;
  std::optional<Setup> setup_;
  std::map<cl_device_id, cl::Context> contexts_;
  std::map<base::Path, nvidia::MachineCodeCache> machine_codes_;
};

}  // namespace clkiln::worker

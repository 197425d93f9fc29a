#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "opencl/cl/device_macros.hpp"
#include "opencl/cl/dispatch.hpp"
#include "opencl/cl/variables.hpp"
#include "opencl/drivers/quirks.hpp"
#include "os/host.hpp"
#include "os/mutex.hpp"

namespace clkiln::cl {

/// All about a device and its driver that bears on compiled code, and nothing that tells twin
/// cards or twin machines apart.
struct Identity {
  struct Fact {
    std::string name;   ///< "device", "driver version", "driver file", "variable" and so on.
    std::string label;  ///< Which file or variable.
    std::string value;

    bool operator==(const Fact&) const = default;
  };

  /// `quirks_of` finds the row by it: for a driver that has been renamed, it is the usual name.
  std::string platform_name;
  std::string device_name;
  std::vector<Fact> facts;
  const Quirks* quirks = nullptr;
  const Quirks::DeviceKind* kind = nullptr;
  DeviceMacros macros;
  base::Path driver_library;  ///< Empty if it could not be found.
  /// The variables that change this driver's code, as they were when it was first met.
  os::Environment variables;
  /// A part of the driver that cannot be found, or has been deleted since it was loaded.
  std::string missing_file;
  /// The driver's own headers, and when each had last been changed.
  std::map<base::Path, base::Time> headers;
};

/// Throws Error. A sub-device has its parent's identity.
Identity identify(const Dispatch& cl, cl_device_id device);

/// Whether one of the row's variables is in this device's keys.
bool is_keyed(const Identity& device, std::string_view variable);

/// As a process would see it that had these variables too, all of which change its code.
Identity with_variables(Identity device, const os::Environment& variables);

/// Whether the driver's own headers are still those that the facts describe. Throws os::Error.
bool has_same_headers(const Identity& device);

/// What the driver's variables add to the options of every build.
std::string options_in_variables(const Identity& device);

/// Null for a root device, also where the driver is too old to know the question.
cl_device_id parent_device(const Dispatch& cl, cl_device_id device);

/// Every device of every platform.
std::vector<cl_device_id> all_devices(const Dispatch& cl);

/// Identifies each device once. Thread-safe.
class Identities {
 public:
  explicit Identities(const Dispatch& cl) : cl_(cl) {}
  std::shared_ptr<const Identity> of(cl_device_id device);
  /// With those of the context's properties that reach the code. No worker has such a device.
  std::shared_ptr<const Identity> of(cl_device_id device, cl_context context);

 private:
  const Dispatch& cl_;
  os::Mutex mutex_;
  std::map<cl_device_id, std::shared_ptr<const Identity>> known_;  // Root devices never go away.
};

}  // namespace clkiln::cl

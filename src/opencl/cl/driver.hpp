// The driver behind a platform: its row in the table of quirks, and the files that it is made of.
#pragma once

#include <string>
#include <vector>

#include "base/path.hpp"
#include "base/time.hpp"
#include "opencl/cl/dispatch.hpp"
#include "opencl/drivers/quirks.hpp"

namespace clkiln::cl {

/// None if the loader finds no driver. Throws Error, as do the next three.
std::vector<cl_platform_id> all_platforms(const Dispatch& cl);

/// Empty if it cannot be told.
base::Path driver_library_of(const Dispatch& cl, cl_platform_id platform);

const Quirks& quirks_of(const Dispatch& cl, cl_platform_id platform);
const Quirks& quirks_of(const Dispatch& cl, cl_device_id device);
/// One with no quirks if the row has none for the device.
const Quirks::DeviceKind& kind_of(const Dispatch& cl, cl_device_id device, const Quirks& quirks);

struct DriverFile {
  std::string name;
  /// Changes whenever the file is rebuilt. Empty for one that must exist and cannot be found.
  std::string fingerprint;
  /// Of one that the driver reads anew for each compile.
  base::Path path;
  base::Time changed;
};

/// The driver's library, its compilers with all that they depend on, its companions and its
/// built-in files.
std::vector<DriverFile> driver_files(const base::Path& library, const Quirks& quirks);

/// The layers below clkiln, nearest the driver first.
std::vector<DriverFile> layer_files();

/// The further files that only this kind of device uses.
std::vector<DriverFile> device_files(const base::Path& library, const Quirks::DeviceKind& kind);

/// The further files that only a program made from IL goes through.
std::vector<DriverFile> il_files(const base::Path& library, const Quirks& quirks);

/// The headers and libraries that a driver adds to every program, where they are files of their
/// own. `compilers` are the paths of the driver's compiler libraries. Throws os::Error.
std::vector<DriverFile> builtin_files(const base::Path& library,
                                      const std::vector<base::Path>& compilers,
                                      const Quirks& quirks);

}  // namespace clkiln::cl

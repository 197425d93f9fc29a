// The variables that change a driver's code.
#pragma once

#include <string>

#include "opencl/drivers/quirks.hpp"
#include "os/float_mode.hpp"
#include "os/host.hpp"

namespace clkiln::cl {

/// Their present values. Each of the driver's `configurations` and `registry_keys` that exists
/// counts as one: its name is the path, its value a digest.
os::Environment code_variables(const Quirks& quirks);

/// Remembers their values. Call it wherever the driver may read them: it may keep what it has read.
void watch_variables(const Quirks& quirks);

/// For the library, which does not see a driver start. It calls the first when it is loaded and
/// when a cache is made. The second then watches from the last such moment before `driver` was
/// loaded, or else from the start of the process. With no sample it does nothing.
void sample_variables();
void watch_variables_since_load(const Quirks& quirks, const base::Path& driver);

/// Remembers the thread's mode. Call it wherever a driver may make threads, which inherit that.
void watch_float_mode();
/// Nothing if that has seen two. If it was never called, the mode at the first call of this.
std::optional<os::FloatMode> float_mode_at_start();

/// One that has had two values under `watch_variables`, at any time, or has two now; empty if none
/// has.
std::string changed_variable(const Quirks& quirks);

}  // namespace clkiln::cl

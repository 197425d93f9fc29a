// The steps of a build that are OpenCL's own. The engine puts them in order.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/engine/engine.hpp"
#include "opencl/build/request.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/scan/key.hpp"

namespace clkiln::opencl {

/// One key, for all of a request's devices that share it.
struct Target : engine::Target {
  std::vector<cl_device_id> devices;
  std::shared_ptr<const cl::Identity> identity;
  EntryPtr loaded;      ///< Its entry with the facts, once `load` has come to it.
  std::string salt;     ///< Of a worker's compile that has only filled the driver's own cache.
  std::string kernels;  ///< Their names, for the journal.
  std::string error;    ///< Why the capture failed, if it did.
};
/// In the order of their keys.
using Targets = std::vector<Target>;

// targets.cpp

/// For a resolved recipe. Throws key::Bypass.
Targets make_targets(cl::Identities& identities, const BuildRequest& request);

// load.cpp

/// A new program from the targets' entries: from their machine code if the driver takes it, else
/// from their binaries and launch code. `entries` gets one for each of the request's devices.
cl::Built load(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
               Targets& targets, std::vector<EntryPtr>& entries);

// compile.cpp

struct Compiled {
  cl::Built built;
  std::vector<cl_device_id> devices;
  base::Duration time{};
  base::Time start = base::now() - time;
  std::string salt;
  bool salt_is_new = false;
  bool is_to_be_stored = true;  ///< Not if its capture has been given up: it has no salt.
  bool inputs_were_as_keyed = true;
};

/// For all the devices, in the policy's way. With no targets, nothing will be stored.
Compiled compile_all(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
                     const Targets& targets);
/// Has the policy's workers compile the targets that are missing.
void compile_in_workers(const store::Store& store, const BuildRequest& request, Targets& targets);

/// Where some devices hit or are twins, fills in the rest by compiling a program on the side.
void compile_apart(const cl::Dispatch& cl, store::Store& store, const BuildRequest& request,
                   Targets& targets);

// capture.cpp

/// Makes and stores the missing entries, or queues that for the helper. Never throws for a fault.
void capture(const cl::Dispatch& cl, store::Store& store, const BuildRequest& request,
             const Compiled& compiled, Targets& targets);

// dump.cpp

/// Writes the source to where the `dump` setting says. With no targets, it dumps for each device.
void dump(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
          const Targets& targets);

}  // namespace clkiln::opencl

// What the builder is asked to do, and the steps that are OpenCL's own. The engine orders them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/engine/build.hpp"
#include "core/engine/engine.hpp"
#include "core/service/client/batch.hpp"
#include "opencl/build/entry.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/cl/program.hpp"
#include "opencl/scan/includes.hpp"
#include "opencl/scan/key.hpp"

namespace clkiln::opencl {

/// All in which the layer, the library and the workers differ. The defaults are an application's.
struct Policy {
  /// What to do where asking for a binary is slow.
  enum class SlowExport {
    kQueue,  ///< Leave the capture to the helper, for when the application is done.
    /// Where that is cheap, store the entry in this process, and at exit its launch code. Else have
    /// the helper capture it at once. Another context may want it, and the job may be short.
    kPromptly,
    kWait,
    kIfCheap,  ///< Otherwise the compile was only for the driver's own cache.
  };

  SlowExport slow_export = SlowExport::kQueue;
  engine::Build::Steps steps;

  /// If set, these compile what is missing. Whatever they do not is compiled in this process.
  service::Batch* workers = nullptr;
  /// Runs the driver's compiler for all the devices, with the salt and the options of the recipe
  /// that it is given: the `build_options` setting may have added to them. Called again, without
  /// those, if they fail the build. By default, makes a new program.
  std::function<cl::Built(const scan::Recipe&, const std::string& salt)> compile;
  /// Off where `compile` sees to it that the driver reads the headers that are in the key.
  bool watches_headers = true;
  /// Gives the binary under kWait, for an entry that has all else. Throws base::Error.
  std::function<std::string(cl_program, const Entry&)> export_slowly;
  /// Has the last word on a new entry before it is stored. Throws base::Error to reject it.
  std::function<void(Entry&)> complete_entry;
};

struct BuildRequest {
  cl_context context = nullptr;
  std::vector<cl_device_id> devices;  ///< At least one, all of the context.
  scan::Recipe recipe;
  std::vector<cl_program> inputs;  ///< The driver's programs for `recipe.inputs`.
  /// An input holds code that nobody trusted has signed, so this host must not sign the link.
  bool has_untrusted_input = false;
  Policy policy;
  std::string salt;  ///< To use in place of a new one.
};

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
  bool was_first = false;  ///< No compile of this process had ended when it began.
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

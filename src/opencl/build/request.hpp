// What the builder is asked to do.
#pragma once

#include <functional>
#include <vector>

#include "core/engine/build.hpp"
#include "core/service/client/batch.hpp"
#include "opencl/build/entry.hpp"
#include "opencl/cl/program.hpp"
#include "opencl/scan/includes.hpp"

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

}  // namespace clkiln::opencl

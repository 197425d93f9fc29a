// From a compiled program to stored entries.

#include <algorithm>
#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "core/service/client/launch.hpp"
#include "core/service/client/tasks.hpp"
#include "opencl/build/answers.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/build/pending_capture.hpp"
#include "opencl/build/steps.hpp"
#include "opencl/build/stored_entry.hpp"
#include "opencl/drivers/nvidia/machine_code.hpp"
#include "opencl/drivers/pocl/launch_watch.hpp"
#include "opencl/drivers/pocl/lean_binary.hpp"
#include "opencl/drivers/pocl/seen_files.hpp"
#include "opencl/scan/includes.hpp"

namespace clkiln::opencl {
namespace {

using store::MissReason;

// An input that was a hit counts as unbuilt, and a driver may give no binary of such a program.
std::vector<std::string> input_binaries(const cl::Dispatch& cl, store::Store& store,
                                        const BuildRequest& request, const Target& target) {
  std::vector<std::string> binaries;
  for (std::size_t i = 0; i < request.inputs.size(); ++i) {
    const store::EntryPtr entry =
        find_entry(store, scan::key_of(*request.recipe.inputs[i], *target.identity));
    // Another host's entry may have replaced the one that the input was made from.
    const bool serves = entry && (request.has_untrusted_input || !is_untrusted(*entry));
    binaries.push_back(
        serves ? entry->binary.unpack()
               : cl::binary_of(cl, request.inputs[i], target.devices.front(), request.devices));
  }
  return binaries;
}

void store_entry(store::Store& store, const BuildRequest& request, Entry entry, Target& target) {
  if (request.policy.complete_entry) request.policy.complete_entry(entry);
  generalize_answers(entry, request.recipe.options, cl::options_in_variables(*target.identity),
                     target.identity->quirks->tidies_options);
  if (engine::store_entry(store, target, to_store(entry)))
    nvidia::queue_machine_code(store, *target.identity, entry, request.recipe.options,
                               nvidia::Age::kNew);
}

/// In the driver's cache; empty if it is not known. Notes the bitcode that this compile left there.
base::Path program_folder(const cl::Dispatch& cl, const store::Store& store,
                          const Compiled& compiled, const Target& target) {
  if (compiled.devices.size() != target.devices.size()) return {};
  base::Path folder = pocl::folder_of(cl, compiled.built.program.get(), target.devices.front(),
                                      *target.identity->quirks);
  if (!folder.empty() && compiled.salt_is_new && store.cache.writable())
    pocl::SeenFiles(store.cache.disk(), target.key.digest, folder).note_bitcode();
  return folder;
}

pocl::WatchedProgram to_watch(const BuildRequest& request, const Target& target,
                              const base::Path& folder) {
  return {.build = {folder, target.key.digest, request.recipe.options, request.recipe.float_modes},
          .device = target.identity,
          .adds_here = request.policy.slow_export == Policy::SlowExport::kPromptly,
          .may_be_exported = true};
}

/// Program-scope variables, in a driver that keeps them apart from the code.
bool has_variables(const cl::Dispatch& cl, const Compiled& compiled, const Target& target) {
  const cl::Answer size =
      cl::ask(cl.clGetProgramBuildInfo, compiled.built.program.get(), target.devices.front(),
              CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE);
  return size.bytes.find_first_not_of('\0') != std::string::npos;
}

/// Nothing if the policy leaves it for later, or it would not be cheap. After a hit in its own
/// cache, the driver may not have loaded its built-in functions yet.
std::optional<std::string> export_cheaply(const cl::Dispatch& cl, const store::Store& store,
                                          const BuildRequest& request, const Compiled& compiled,
                                          const Target& target, const Entry& entry,
                                          const base::Path& folder) {
  std::optional<std::string> binary;
  if (request.policy.slow_export == Policy::SlowExport::kQueue || folder.empty()) return binary;
  store::log_failure(store.settings, "", [&] {
    const auto bitcode = os::file_info(folder / pocl::kBitcodeFile);
    if (!bitcode || bitcode->modified < compiled.start) return;
    if (has_variables(cl, compiled, target)) return;  // It cannot be linked again.
    binary = pocl::lean_binary_from(cl, request.context, target.devices.front(), folder,
                                    request.recipe.options, entry.kernels);
  });
  return binary;
}

/// False if no helper is installed.
bool leave_to_helper(const cl::Dispatch& cl, store::Store& store, const BuildRequest& request,
                     const Compiled& compiled, const Target& target, const Entry& entry,
                     const base::Path& folder) {
  if (service::find_helper(store.settings).empty()) return false;
  // Each capture at once costs a worker's start, too much for the endless programs of an autotuner.
  constexpr std::uint64_t kMostAtOnce = 32;
  static std::atomic<std::uint64_t> at_once = 0;

  const bool now = !folder.empty() && request.policy.slow_export == Policy::SlowExport::kPromptly &&
                   store.settings.capture_delay <= settings::Settings().capture_delay &&
                   at_once++ < kMostAtOnce;
  const base::Duration delay = now ? base::Duration() : store.settings.capture_delay;
  if (!folder.empty()) {
    pocl::WatchedProgram watched = to_watch(request, target, folder);
    watched.capture_due = base::now() + delay;
    pocl::watch_launches(store, request.recipe, std::move(watched));
  }
  PendingCapture pending{target.identity->platform_name, request.recipe,
                         input_binaries(cl, store, request, target), entry};
  pending.folder = folder;
  pending.salt = compiled.salt;
  queue_capture(store, *target.identity, std::move(pending), delay);
  return true;
}

/// Leaves the application's program as it was.
std::string export_here(const cl::Dispatch& cl, const BuildRequest& request,
                        const Compiled& compiled, const Target& target) {
  cl_device_id device = target.devices.front();
  if (!target.is_captured_later || !has_variables(cl, compiled, target))
    return cl::binary_of(cl, compiled.built.program.get(), device, compiled.devices);
  // PoCL 7 never gives variables their first values in a program that has been exported.
  scan::IncludeWatch headers(request.recipe);
  const cl::Built spare =
      compile(cl, request.context, compiled.devices, request.recipe, request.inputs, compiled.salt);
  cl::check("building the program again", spare.status);
  if (!headers.all_is_as_keyed()) throw base::Error("a header changed");
  return cl::binary_of(cl, spare.program.get(), device, compiled.devices);
}

void capture_one(const cl::Dispatch& cl, store::Store& store, const BuildRequest& request,
                 const Compiled& compiled, Target& target) {
  const cl::Quirks& quirks = *target.identity->quirks;
  cl_program program = compiled.built.program.get();
  Entry entry = describe(cl, program, target.devices.front(), *target.identity, request.recipe);
  entry.key = target.key;
  entry.compile_time = target.compile_time;
  entry.started_compiler = compiled.was_first || !target.salt.empty();
  if (request.has_untrusted_input) entry.provenance = store::Provenance::kUntrusted;
  target.kernels = base::join(kernel_names(entry), ";");

  store::Miss& miss = target.found.miss;
  if (store.settings.mode == settings::Mode::kReadOnly) miss.reason = MissReason::kReadOnly;
  if (quirks.needs_kernels && entry.kernels.empty() && scan::makes_executable(request.recipe)) {
    miss = {MissReason::kNotStorable, "this driver cannot load a program that has no kernels"};
    return;
  }
  const Policy::SlowExport way = request.policy.slow_export;
  if (target.is_captured_later && way != Policy::SlowExport::kWait) {
    const base::Path folder = program_folder(cl, store, compiled, target);
    if (const auto binary = export_cheaply(cl, store, request, compiled, target, entry, folder)) {
      entry.binary = base::Packed(*binary);
      if (way == Policy::SlowExport::kPromptly)
        pocl::watch_launches(store, request.recipe, to_watch(request, target, folder));
      return store_entry(store, request, std::move(entry), target);
    }
    if (way == Policy::SlowExport::kIfCheap || !store.cache.writable()) return;
    if (!miss.is_explained() &&
        store.queue.contains({store::TaskKind::kCapture, target.key.digest})) {
      miss.reason = MissReason::kPending;
    }
    // With no helper the export runs here, unless the driver has deleted the files that it needs.
    if (leave_to_helper(cl, store, request, compiled, target, entry, folder) ||
        cl::own_cache_is_off(quirks)) {
      return;
    }
  }
  const bool is_slow = target.is_captured_later && request.policy.export_slowly;
  entry.binary = base::Packed(is_slow ? request.policy.export_slowly(program, entry)
                                      : export_here(cl, request, compiled, target));
  return store_entry(store, request, std::move(entry), target);
}

}  // namespace

void capture(const cl::Dispatch& cl, store::Store& store, const BuildRequest& request,
             const Compiled& compiled, Targets& targets) {
  const cl_int status = compiled.built.status;
  for (Target& target : targets) {
    if (std::ranges::count(compiled.devices, target.devices.front()) == 0) continue;
    const bool had_hit = target.found.entry && !target.compiled;
    target.compiled = true;
    target.compile_time += compiled.time;
    store::Miss& miss = target.found.miss;
    if (status != CL_SUCCESS) {
      miss = {MissReason::kFailed, cl::status_name(status)};
    } else if (!compiled.inputs_were_as_keyed) {
      miss.reason = MissReason::kHeaderChanged;
    } else if (had_hit) {
      miss.reason = MissReason::kOtherDevice;
    } else if (!compiled.is_to_be_stored) {
      target.error = service::kFailedTooOften;
    } else if (!target.found.entry && !store.cache.gave_up(target.key.digest)) {
      try {
        capture_one(cl, store, request, compiled, target);
      } catch (const std::exception& error) {  // Not even a lack of memory may lose the program.
        target.error = error.what();
      }
    }
  }
}

}  // namespace clkiln::opencl

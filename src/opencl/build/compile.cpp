// From a miss to a compiled program.

#include <vector>

#include "opencl/build/compile_request.hpp"
#include "opencl/build/driver.hpp"
#include "opencl/build/pending_capture.hpp"
#include "opencl/build/steps.hpp"
#include "opencl/cl/variables.hpp"
#include "opencl/scan/includes.hpp"
#include "os/process.hpp"

namespace clkiln::opencl {
namespace {

/// The salt under which the driver's own cache holds sound code for all the missing targets, from a
/// worker or from a build that waits for its capture. Empty if there is none.
std::string earlier_salt(const store::Store& store, const BuildRequest& request,
                         const Targets& targets) {
  std::set<std::string> salts;
  for (const Target& target : targets) {
    if (target.found.entry) continue;
    salts.insert(
        target.salt.empty() && target.is_captured_later
            ? pending_salt(store, target.key.digest, request.recipe, *target.identity->quirks)
            : target.salt);
  }
  return salts.size() == 1 ? *salts.begin() : "";
}

Compiled compile_watched(const store::Store& store, const BuildRequest& request,
                         const Targets& targets, std::vector<cl_device_id> devices,
                         const std::function<cl::Built(const std::string& salt)>& run) {
  // What is not stored harms no later run, and the driver's own cache may serve it.
  const bool is_applications = request.policy.slow_export != Policy::SlowExport::kWait;
  const bool is_given_up =
      request.policy.slow_export == Policy::SlowExport::kQueue &&
      std::ranges::any_of(targets, [&](const Target& target) {
        return target.is_captured_later && capture_is_given_up(store, target.key.digest);
      });
  const bool is_stored = !targets.empty() && store.cache.writable() && !is_given_up;
  std::string salt = request.salt;
  const std::string earlier =
      is_stored && salt.empty() && is_applications ? earlier_salt(store, request, targets) : "";
  if (is_stored && salt.empty())
    salt = earlier.empty() ? new_salt(request.recipe, *targets.front().identity) : earlier;

  std::optional<scan::IncludeWatch> headers;
  if (!targets.empty() && request.policy.watches_headers) headers.emplace(request.recipe);
  const base::Duration worked_before = os::time_of_this_thread();
  const engine::CompileClock clock;
  Compiled compiled{run(salt), std::move(devices), clock.stop()};
  if (!targets.empty() && targets.front().identity->quirks->builds_wait_for_launches)
    compiled.time = std::min(compiled.time, os::time_of_this_thread() - worked_before);
  compiled.was_first = clock.is_first();
  compiled.salt = salt;
  compiled.is_to_be_stored = !is_given_up;
  compiled.salt_is_new = earlier.empty();
  compiled.inputs_were_as_keyed = (!headers || headers->all_is_as_keyed()) &&
                                  std::ranges::all_of(targets, [&](const Target& target) {
                                    const cl::Identity& device = *target.identity;
                                    return cl::has_same_headers(device) &&
                                           (!request.policy.watches_headers ||
                                            cl::code_variables(*device.quirks) == device.variables);
                                  });
  return compiled;
}

}  // namespace

Compiled compile_all(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
                     const Targets& targets) {
  return compile_watched(store, request, targets, request.devices, [&](const std::string& salt) {
    if (request.policy.compile) return request.policy.compile(request.recipe, salt);
    return compile(cl, request.context, request.devices, request.recipe, request.inputs, salt);
  });
}

// Where the export is slow a worker may store no entry. It fills the driver's own cache, which then
// serves this process, and the usual capture follows.
void compile_in_workers(const store::Store& store, const BuildRequest& request, Targets& targets) {
  using Status = service::Reply::Status;
  const std::string salt = new_salt(request.recipe, *targets.front().identity);
  for (Target& target : targets) {
    if (target.found.entry ||
        store.queue.contains({store::TaskKind::kCapture, target.key.digest}) ||
        (target.is_captured_later && cl::own_cache_is_off(*target.identity->quirks))) {
      continue;
    }
    const service::Reply reply =
        request.policy.workers->compile(to_job({.recipe = request.recipe,
                                                .device = scan::fingerprint_of(*target.identity),
                                                .salt = salt}));
    if (reply.status >= Status::kCrashed)
      store.log.record_error("a worker: " + reply.reason, target.key.digest);
    target.compiled = reply.status == Status::kCompiled;
    if (target.compiled) target.salt = salt;
    target.compile_time = reply.compile_time;
  }
}

void compile_apart(const cl::Dispatch& cl, store::Store& store, const BuildRequest& request,
                   Targets& targets) {
  std::vector<cl_device_id> missing;
  for (const Target& target : targets) {
    if (target.found.entry) continue;
    if (target.is_captured_later) return;  // No binary would come in time.
    missing.push_back(target.devices.front());
  }
  if (missing.empty() || missing.size() == request.devices.size()) return;
  const Compiled compiled =
      compile_watched(store, request, targets, missing, [&](const std::string& salt) {
        return compile(cl, request.context, missing, request.recipe, request.inputs, salt);
      });
  if (compiled.built.status == CL_SUCCESS) capture(cl, store, request, compiled, targets);
}

}  // namespace clkiln::opencl

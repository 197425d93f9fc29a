#include "opencl/worker/drivers.hpp"

#include <string>
#include <utility>

#include "opencl/build/setup.hpp"
#include "opencl/cl/loader_search.hpp"
#include "os/file.hpp"

namespace clkiln::worker {
namespace {

/// The usual loader is opened by name, so that a shim in front of it still stacks the layers.
const cl::Dispatch& open_application_loader() {
  const std::string path = os::get_variable(opencl::kLoaderVariable).value_or("");
  const bool is_usual = path == os::real_path(cl::find_loader(os::kLoaderNames.front(), {}));
  return is_usual || !os::is_whole_library(path) ? cl::open_loader() : cl::open_loader(path);
}

}  // namespace

Drivers::Drivers(const settings::Settings& settings, base::Path scratch)
    : builder_(open_application_loader(), {settings}, 0), scratch_(std::move(scratch)) {}

void Drivers::set_up(const Setup& setup) {
  ++requests_;
  if (setup_.value_or(setup) != setup) throw NeedsNewWorker();
  if (!setup_ && setup.private_caches) cl::use_private_caches(scratch_);
  setup_ = setup;
}

std::optional<Drivers::Device> Drivers::find(const std::function<bool(const cl::Identity&)>& fits) {
  const cl::Dispatch& cl = builder_.dispatch();
  const os::FloatModeScope float_mode(setup_.value().float_mode);
  // If an ICD file gives only the driver's name, the loader then gets this library for it. It may
  // have gone, or the task be another container's: the loader may know of an equal one.
  if (const auto path = os::get_variable(opencl::kDriverVariable)) os::Library::try_load(*path);
  for (cl_device_id id : cl::all_devices(cl)) {
    try {
      if (!fits(*builder_.identities().of(id))) continue;
    } catch (const base::Error& error) {
      if (dynamic_cast<const os::Error*>(&error) != nullptr) throw;  // It may fit another time.
      continue;
    }
    cl::Context& context = contexts_[id];
    if (!context) context = cl::create_context(cl, id);
    return Device{id, builder_.identities().of(id), context.get()};
  }
  return std::nullopt;
}

std::optional<Drivers::Device> Drivers::find(const base::Digest& fingerprint) {
  return find([&](const cl::Identity& each) { return scan::fingerprint_of(each) == fingerprint; });
}

opencl::Target Drivers::run(opencl::BuildRequest& request) {
  opencl::Target target =
      builder_.run(request, make_targets(builder_.identities(), request)).targets.front();
  if (!target.error.empty()) throw base::Error(target.error);
  if (target.found.miss.reason == store::MissReason::kNotStorable)
    throw Unreproducible(target.found.miss.detail);
  if (target.compiled && target.found.entry &&
      !store().cache.disk().contains(store::Item::kEntry, target.found.entry->key.digest)) {
    throw base::Error("the entry was not stored", "clkiln explain says why");
  }
  return target;
}

}  // namespace clkiln::worker

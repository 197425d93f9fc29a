#include "helper/drivers.hpp"

#include <string>
#include <utility>

#include "cl/loader_search.hpp"
#include "client/launch.hpp"
#include "os/file.hpp"

namespace clkiln::helper {
namespace {

/// The usual loader is opened by name, so that a shim in front of it still stacks the layers.
const cl::Dispatch& open_application_loader() {
  const std::string path = os::get_variable(client::kLoaderVariable).value_or("");
  const bool is_usual = path == os::real_path(cl::find_loader(os::kLoaderNames.front(), {}));
  return is_usual || !os::is_whole_library(path) ? cl::open_loader() : cl::open_loader(path);
}

/// If an ICD file gives only the driver's name, the loader then gets this library for it.
void load_application_driver() {
  try {
    if (const auto path = os::get_variable(client::kDriverVariable))
      const os::Library driver(*path);
  } catch (const base::Error&) {
    // It has gone, or the task is another container's. The loader may know of an equal one.
  }
}

}  // namespace

Drivers::Drivers(const settings::Settings& settings, base::Path scratch)
    : engine_(open_application_loader(), {settings}, 0), scratch_(std::move(scratch)) {}

void Drivers::set_up(const Setup& setup) {
  ++requests_;
  apply(setup);
}

void Drivers::prepare(bool private_caches) {
  apply({private_caches});
  load();
}

void Drivers::apply(const Setup& setup) {
  if (setup_.value_or(setup) != setup) throw NeedsNewWorker();
  if (!setup_ && setup.private_caches) cl::use_private_caches(scratch_);
  setup_ = setup;
}

std::vector<cl_device_id> Drivers::load() {
  load_application_driver();
  return cl::all_devices(engine_.dispatch());
}

std::optional<Drivers::Device> Drivers::find(const std::function<bool(const cl::Identity&)>& fits) {
  const cl::Dispatch& cl = engine_.dispatch();
  const os::FloatModeScope float_mode(setup_.value().float_mode);
  for (cl_device_id id : load()) {
    try {
      if (!fits(*engine_.identities().of(id))) continue;
    } catch (const base::Error&) {
      continue;
    }
    cl::Context& context = contexts_[id];
    if (!context) context = cl::create_context(cl, id);
    return Device{id, engine_.identities().of(id), context.get()};
  }
  return std::nullopt;
}

std::optional<Drivers::Device> Drivers::find(const base::Digest& fingerprint) {
  return find([&](const cl::Identity& each) { return key::fingerprint_of(each) == fingerprint; });
}

engine::Target Drivers::run(const engine::BuildRequest& request) {
  engine::Target target =
      engine_.run(request, make_targets(engine_.identities(), request)).targets.front();
  if (!target.error.empty()) throw base::Error(target.error);
  if (target.found.miss.reason == store::MissReason::kNotStorable)
    throw Unreproducible(target.found.miss.detail);
  if (target.compiled && target.found.entry &&
      !store().cache.disk().contains(store::Item::kEntry, target.found.entry->key.digest)) {
    throw base::Error("the entry was not stored", "clkiln explain says why");
  }
  return target;
}

base::Path scratch_parent(const store::Folder& folder) {
  constexpr std::size_t kLongestPath = 400;  // PoCL's paths hold 1024 bytes, with two digests.
  const auto suits = [](const base::Path& path) {
    return path.is_absolute() && path.string().size() < kLongestPath &&
           path.generic_string().find_first_of(" \t\n\"'\\$`;&|<>()*?") == std::string::npos &&
           os::can_hold_code(path) && os::can_write(path);
  };
  // A driver loads code from there by its path, which nobody else must be able to redirect.
  if (!folder.is_in_shared_folder() && suits(folder.root())) return folder.scratch();
  for (const base::Path& path : {os::temporary_folder(), base::Path("/tmp")}) {
    if (suits(path)) return path;
  }
  return folder.scratch();
}

}  // namespace clkiln::helper

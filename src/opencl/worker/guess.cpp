// A worker's side of compiling ahead.

#include <algorithm>

#include "core/key/bypass.hpp"
#include "opencl/worker/requests.hpp"
#include "os/file.hpp"

namespace clkiln::worker {
namespace {

scan::Recipe with_present_headers(const scan::Recipe& recorded, const cl::Identity& device,
                                  const settings::Settings& settings) {
  const bool are_in_place = std::ranges::all_of(recorded.includes.lookups, [](const auto& lookup) {
    return !lookup.digest || os::file_info(lookup.path);
  });
  if (!are_in_place) return recorded;
  scan::Recipe recipe = recorded;
  recipe.sees_system_headers = false;
  recipe.driver_options.clear();
  scan::add_driver(recipe, device);
  scan::resolve(recipe, settings);
  recipe.float_modes = recorded.float_modes;
  return recipe;
}

}  // namespace

scan::Recipe recipe_to_guess(const store::Store& store, const scan::Recipe& recorded,
                             const cl::Identity& device) {
  scan::Recipe recipe = with_present_headers(recorded, device, store.settings);
  // To wait for that compile would leave this worker's core idle.
  const os::FileLock lease(
      store.folder.lock_path(base::to_hex(scan::key_of(recipe, device).digest)));
  if (!lease.may_proceed()) throw Unreproducible("another process is compiling it");
  return recipe;
}

void begin_guess(const store::Store& store, const base::Digest& key) {
  if (store.queue.contains({store::TaskKind::kCapture, key}))
    throw Unreproducible("it has been compiled, and waits for its capture");
  store.log.remark(store::Remark::Kind::kCompiledAhead, {}, key);
}

}  // namespace clkiln::worker

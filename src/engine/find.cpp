// From a request to its keys, and from those to entries.

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/steps.hpp"
#include "key/bypass.hpp"

namespace clkiln::engine {

bool all_found(const Targets& targets) {
  return std::ranges::all_of(targets, [](const Target& t) { return t.found.entry != nullptr; });
}

bool has_slow_export(const Target& target, const key::Recipe& recipe) {
  return target.identity->quirks->slow_export && key::makes_executable(recipe);
}

Targets make_targets(cl::Identities& identities, const BuildRequest& request) {
  Targets targets;
  for (cl_device_id device : request.devices) {
    const std::shared_ptr<const cl::Identity> identity = identities.of(device, request.context);
    // There is no telling whether the driver read a variable before it changed, or after.
    if (cl::code_variables(*identity->quirks) != identity->variables) {
      throw key::Bypass(key::Reason::kDriverEnvironment, "a variable changed while running");
    }
    const auto twin = std::ranges::find_if(
        targets, [&](const Target& target) { return target.identity->facts == identity->facts; });
    if (twin != targets.end()) {
      twin->devices.push_back(device);
    } else {
      targets.push_back({{device}, identity, key::key_of(request.recipe, *identity)});
    }
  }
  std::ranges::sort(targets, {}, [](const Target& target) { return target.key.digest; });
  return targets;
}

Targets find_locally(store::LocalCache& cache, Targets targets) {
  for (Target& target : targets) {
    if (target.found.entry) continue;
    store::Found found = cache.find(target.key.digest);
    if (found.entry || !target.found.miss.is_explained()) target.found = std::move(found);
    if (!target.found.entry && cache.gave_up(target.key.digest)) {
      throw key::Bypass(key::Reason::kRefusedBinary, target.identity->device_name);
    }
  }
  return targets;
}

Leases take_leases(const store::Store& store, const Targets& targets) {
  Leases leases;
  if (!store.cache.writable() || os::open_files_are_scarce()) return leases;
  const base::Stopwatch waited;
  for (const Target& target : targets) {
    // Also while a capture is pending: the driver cache that served its owner may be gone.
    if (target.found.entry) continue;
    leases.emplace_back(std::in_place_type<os::FileLock>,
                        store.folder.lock_path(base::to_hex(target.key.digest)),
                        store.settings.lease_timeout - waited.elapsed());
  }
  return leases;
}

// Under the local lease, so that one process asks for all of this host's. Where the export is slow,
// another host's compile yields no entry soon enough to be worth waiting for.
std::pair<Targets, Leases> fetch(store::Store& store, client::RemoteClient& remotes,
                                 const key::Recipe& recipe, base::Duration patience,
                                 Targets targets, Leases leases) {
  const base::Stopwatch waited;
  for (Target& target : targets) {
    if (target.found.entry) continue;
    const cl::Quirks& quirks = *target.identity->quirks;
    const bool may_have_supplement =
        key::makes_executable(recipe) &&
        (quirks.keeps_program_folders || quirks.takes_machine_code ||
         (quirks.objects_forget_arguments && recipe.kind == key::Kind::kLink));
    client::Fetched fetched =
        remotes.fetch(target.key.digest, !has_slow_export(target, recipe), may_have_supplement,
                      patience - waited.elapsed(), target.outlook);
    if (fetched.found.entry) store.cache.put(fetched.found.entry);
    if (fetched.found.entry || !target.found.miss.is_explained())
      target.found = std::move(fetched.found);
    leases.emplace_back(std::move(fetched.lease));
  }
  return {std::move(targets), std::move(leases)};
}

}  // namespace clkiln::engine

// The steps of the one path. Each takes the targets as they are, and returns them as they have
// become. Engine::run puts them in order.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cl/identity.hpp"
#include "client/launch_watch.hpp"
#include "client/lookahead.hpp"
#include "client/remotes.hpp"
#include "engine/request.hpp"
#include "os/lock.hpp"
#include "store/store.hpp"

namespace clkiln::engine {

/// One key, for all of a request's devices that share it.
struct Target {
  std::vector<cl_device_id> devices;
  std::shared_ptr<const cl::Identity> identity;
  key::Key key;
  store::Found found;
  std::optional<client::Outlook> outlook;
  bool compiled = false;
  std::string salt;  ///< Of a worker's compile that has only filled the driver's own cache.
  base::Duration compile_time{};
  std::string kernels;  ///< Their names, for the journal.
  std::string error;    ///< Why the capture failed, if it did.
};

/// In the order of their keys. Leases are taken in that order, so no two builds wait for each
/// other.
using Targets = std::vector<Target>;

using Leases = std::vector<std::variant<os::FileLock, client::FleetLease>>;

bool all_found(const Targets& targets);
bool has_slow_export(const Target& target, const key::Recipe& recipe);
/// For an entry or a supplement.
bool is_untrusted(const auto& item) {
  return item.provenance == store::Provenance::kUntrusted;
}

// find.cpp

/// For a resolved recipe. Throws key::Bypass.
Targets make_targets(cl::Identities& identities, const BuildRequest& request);
/// Looks in memory and on disk. Throws key::Bypass for a key that has been given up.
Targets find_locally(store::LocalCache& cache, Targets targets);
/// Waits, up to `lease_timeout` in all, for any process here that compiles a missing key.
Leases take_leases(const store::Store& store, const Targets& targets);
/// Asks the remotes once for each missing key, and keeps what they have. Adds the fleet's leases.
std::pair<Targets, Leases> fetch(store::Store& store, client::RemoteClient& remotes,
                                 const key::Recipe& recipe, base::Duration patience,
                                 Targets targets, Leases leases);

// ahead.cpp

/// Gives each target that is missing its outlook.
Targets note_in_order(client::Lookahead& lookahead, Targets targets);
/// For the targets that are still missing, has a scout compile the programs that follow.
void compile_ahead(const cl::Dispatch& cl, client::Lookahead& lookahead, const Targets& targets,
                   const Leases& leases);

// load.cpp

/// One for each of the request's devices.
std::vector<store::EntryPtr> entries_of(const BuildRequest& request, const Targets& targets);
/// A new program from the targets' entries: from their machine code if the driver takes it, else
/// from their binaries and launch code.
cl::Built load(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
               const Targets& targets);
/// Drops the entries that the driver answered with `status`. Only once the source has compiled:
/// until then, the fault may have been the caller's.
Targets drop_refused(store::Store& store, cl_int status, Targets targets);

// compile.cpp

struct Compiled {
  cl::Built built;
  std::vector<cl_device_id> devices;
  base::Duration time{};
  base::Time start = base::now() - time;
  std::string salt;
  bool salt_is_new = false;
  bool inputs_were_as_keyed = true;
};

/// For all the devices, in the policy's way. With no targets, nothing will be stored.
Compiled compile_all(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
                     const Targets& targets);
/// Fills in what it can without compiling for all the devices here: by the policy's workers, or by
/// compiling a program on the side where some devices hit or are twins.
Targets compile_apart(const cl::Dispatch& cl, store::Store& store, const BuildRequest& request,
                      Targets targets);

// capture.cpp

/// Makes and stores the missing entries, or queues that for the helper. Never throws for a fault.
Targets capture(const cl::Dispatch& cl, store::Store& store, const BuildRequest& request,
                const Compiled& compiled, Targets targets);

/// Changes the entry's supplement, as LocalCache::supplement does, and has it uploaded. It counts
/// as this host's work if all that it was made from is trusted. Gives whether it changed.
bool add_to_entry(store::Store& store, const store::Entry& entry,
                  const std::function<bool(store::Supplement&)>& change);

// launches.cpp

/// Adds the launch code of `folder` that the entry lacks. Of what was not seen being
/// compiled it takes only the names, for `compile`. Gives whether it added any.
bool add_launch_code(store::Store& store, const store::Entry& entry, const base::Path& folder,
                     const std::function<cl::LaunchCode(const std::set<std::string>&)>& compile);
/// Has the launch code that the program gains added to its entry, in the policy's way.
void watch_launches(const store::Store& store, const Policy& policy,
                    client::WatchedProgram program);

// dump.cpp

/// Writes the source to where the `dump` setting says. With no targets, it dumps for each device.
void dump(const cl::Dispatch& cl, const store::Store& store, const BuildRequest& request,
          const Targets& targets);

}  // namespace clkiln::engine

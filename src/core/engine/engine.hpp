// The one path from a key to a result, for every front.
#pragma once

#include <variant>

#include "core/engine/build.hpp"
#include "core/engine/lookahead.hpp"
#include "core/service/client/remotes.hpp"
#include "core/store/store.hpp"

namespace clkiln::engine {

/// Thread-safe.
class Engine {
 public:
  /// Problems with the settings go to the log.
  Engine(const settings::LoadedSettings& settings, std::size_t memory_size);

  /// Records no hit or miss. Throws key::Bypass, and what the build throws.
  void run(Build& build);
  /// Completes the event with the outcome for this target, and records it.
  void record(const Target& target, store::Event event);

  [[nodiscard]] const settings::Settings& settings() const { return store_.settings; }
  store::Store& store() { return store_; }

 private:
  using Leases = std::vector<std::variant<os::FileLock, service::FleetLease>>;

  void note_arrival(Build& build);
  void credit_remotes(Build& build) const;
  void take_leases(Build& build, Leases& leases) const;
  void fetch(Build& build, Target& target, base::Duration patience, Leases& leases);
  void compile_ahead(Build& build, const Leases& leases);
  void drop_refused(Build& build, const std::string& refusal);

  store::Store store_;
  service::RemoteClient remotes_{store_};
  Lookahead lookahead_{store_};
};

/// Looks in memory and on disk for each target that is missing. Throws key::Bypass for a key that
/// has been given up.
void find_locally(store::LocalCache& cache, Build& build);

/// Gives the entry the target's key, as its first candidate that is free, stores it and has it
/// uploaded. Returns whether it reached the disk.
bool store_entry(store::Store& store, Target& target, store::Entry entry);

/// Changes the entry's supplement, as LocalCache::supplement does, and has it uploaded. It counts
/// as this host's work if all that it was made from is trusted. Gives whether it changed.
bool add_to_entry(store::Store& store, const store::Entry& entry,
                  const std::function<bool(store::Supplement&)>& change);

}  // namespace clkiln::engine

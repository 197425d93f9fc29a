// What a front tells the engine about one call to its compiler.
#pragma once

#include <optional>
#include <vector>

#include "core/engine/own_caches.hpp"
#include "core/service/client/protocol.hpp"
#include "core/store/local_cache.hpp"

namespace clkiln::engine {

/// One key of a build. A front may derive from it.
struct Target {
  // The front sets these.
  key::Key key;
  std::string device_name;
  /// The most entries that the key may have side by side: 1, or store::kMostCandidates.
  unsigned candidates = 1;
  bool may_gain_supplement = false;
  /// Its entry comes long after the compile, too late for another host to wait for it.
  bool is_captured_later = false;

  // The engine sets these.
  store::Found found;
  bool has_rejected = false;  ///< The front did not accept some candidate.
  std::optional<service::PlaceInOrder> place;
  bool would_be_compiled = false;  ///< With no clkiln. So a hit saves that time.
  std::vector<store::Span> steps;

  // The front sets these when it compiles.
  bool compiled = false;
  base::Duration compile_time{};
};

class Build {
 public:
  /// Which steps of the path it takes.
  struct Steps {
    /// Off where another process has already taken the leases and asked the remotes.
    bool leases_and_fetches = true;
    /// For an application's own build. Notes the program's place in the order, has what follows it
    /// fetched or compiled, and works out what the statistics need.
    bool looks_ahead = false;
    bool loads = true;  ///< Off where an entry is all that is wanted.
  };

  virtual ~Build() = default;

  [[nodiscard]] virtual Steps steps() const = 0;
  /// In the order of their keys. Leases are taken in that order, so no two builds wait for each
  /// other.
  virtual std::vector<Target*> targets() = 0;

  /// Whether the conditions that were noted at a candidate's compile hold now.
  virtual bool accepts(const Target& /*target*/, const store::Entry& /*candidate*/) { return true; }
  [[nodiscard]] virtual OwnCaches own_caches(const Target& /*target*/) const {
    return std::nullopt;
  }
  /// For workers that compile ahead. Nothing if none should.
  virtual std::optional<service::Device> device_of(const Target& /*target*/) {
    return std::nullopt;
  }
  /// May fill in missing targets, where that is quicker than `compile`.
  virtual void compile_some() {}

  /// Makes the result from the targets' entries. Gives the compiler's word if it refuses them.
  virtual std::optional<std::string> load() = 0;
  /// Makes the result with the compiler. Returns whether that succeeded.
  virtual bool compile() = 0;
  /// After that, turns it into an entry for each target that lacks one, for Engine::store.
  virtual void capture() = 0;
};

}  // namespace clkiln::engine

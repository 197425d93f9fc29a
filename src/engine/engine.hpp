// The one path from a recipe to a program, behind the layer, the API and the command.
#pragma once

#include <functional>
#include <vector>

#include "base/settings.hpp"
#include "cl/identity.hpp"
#include "cl/program.hpp"
#include "engine/remote_client.hpp"
#include "engine/tiers.hpp"
#include "key/bypass.hpp"
#include "key/recipe.hpp"

namespace clkiln::engine {

class Workers;

/// The recipe with the `build_options` setting after its own options.
key::Recipe with_build_options(key::Recipe recipe, const base::Settings& settings);

struct Job {
  cl_context context = nullptr;
  std::vector<cl_device_id> devices;  ///< At least one, all of the context.
  key::Recipe recipe;
  std::vector<cl_program> inputs;  ///< The driver's programs for `recipe.inputs`.

  /// Runs the driver's compiler for all the devices, with the options of the recipe that it is
  /// given: the `build_options` setting may have added to them. Called again, without those, if
  /// they fail the build. By default, makes a new program.
  std::function<cl::Built(const key::Recipe&)> compile;

  /// If set, these compile what is missing. Whatever they do not is compiled in this process.
  Workers* workers = nullptr;
};

struct Result {
  /// A hit if nothing was compiled.
  store::Outcome outcome = store::Outcome::kBypass;
  store::Tier tier = store::Tier::kNone;  ///< The farthest that a hit reached.
  cl::Built built;
  /// Empty if the program is the one that `Job::compile` gave. Otherwise the program was made from
  /// these, one for each device; that can be so on a miss too, when only some devices missed.
  std::vector<store::EntryPtr> entries;
  /// As it was built, with the final options.
  key::RecipePtr recipe;
  /// Whether `recipe` has a key, so that it can be the input of a cached link.
  bool resolved = false;
};

/// Thread-safe. Makes no OpenCL call when it is destroyed, and keeps no context alive.
class Engine {
 public:
  static constexpr std::size_t kDefaultMemorySize = std::size_t{64} << 20;

  /// `cl` must outlive the engine and its programs. Problems with the settings go to the log.
  Engine(const cl::Dispatch& cl, const base::LoadedSettings& settings,
         std::size_t memory_size = kDefaultMemorySize);

  /// Whatever goes wrong with the cache, the driver gets the job. Throws only std::bad_alloc and
  /// what `Job::compile` throws.
  Result build(Job job);

  /// Counts a build that the caller hands to the driver itself.
  void record_bypass(key::Kind kind, const key::Bypass& bypass) const noexcept;

  [[nodiscard]] const cl::Dispatch& dispatch() const { return cl_; }
  [[nodiscard]] const base::Settings& settings() const { return tiers_.settings(); }
  Tiers& tiers() { return tiers_; }
  RemoteClient& remotes() { return remotes_; }
  cl::Identities& identities() { return identities_; }

 private:
  const cl::Dispatch& cl_;
  Tiers tiers_;
  RemoteClient remotes_{tiers_};
  cl::Identities identities_;
};

}  // namespace clkiln::engine

// From a recipe to a program, by way of the engine. It is behind the layer, the library and the
// workers.
#pragma once

#include <vector>

#include "core/engine/engine.hpp"
#include "core/key/bypass.hpp"
#include "opencl/build/steps.hpp"

namespace clkiln::opencl {

/// The recipe with the `build_options` setting after its own options.
scan::Recipe with_build_options(scan::Recipe recipe, const settings::Settings& settings);

/// Where the path ended.
struct PathEnd {
  Targets targets;
  cl::Built built;  ///< Has no program if there were entries and the policy does not load them.
  /// Empty if the program is the one that `Policy::compile` gave. Otherwise the program was made
  /// from these, one for each device; that can be so on a miss too, when only some devices missed.
  std::vector<EntryPtr> entries;
};

/// What an application gets.
struct BuildResult {
  /// A hit if nothing was compiled.
  store::Outcome outcome = store::Outcome::kBypass;
  store::Tier tier = store::Tier::kNone;  ///< The farthest that a hit reached.
  cl::Built built;
  std::vector<EntryPtr> entries;  ///< As in PathEnd.
  scan::RecipePtr recipe;         ///< As it was built, with the final options.
  /// Not after a bypass or a changed header. A cached link needs it of its inputs.
  bool has_key = false;
  bool is_untrusted = false;  ///< See BuildRequest::has_untrusted_input.
};

/// Thread-safe. Makes no OpenCL call when it is destroyed, and keeps no context alive.
class Builder {
 public:
  static constexpr std::size_t kDefaultMemorySize = std::size_t{64} << 20;

  /// `cl` must outlive it and its programs. Problems with the settings go to the log.
  Builder(const cl::Dispatch& cl, const settings::LoadedSettings& settings,
          std::size_t memory_size = kDefaultMemorySize);

  /// The path itself, for a resolved recipe and its targets. Records no hit or miss. May have the
  /// recipe keyed as it is written. Throws key::Bypass, and what the policy throws.
  PathEnd run(BuildRequest& request, Targets targets);

  /// An application's build: resolves the recipe, runs the path and records the outcome. Whatever
  /// goes wrong with the cache, the driver gets the build. Throws only std::bad_alloc and what
  /// `Policy::compile` throws.
  BuildResult build(BuildRequest request);

  /// Counts a build that the caller hands to the driver itself.
  void record_bypass(const scan::Recipe& recipe, cl_device_id device, const cl::Built& built,
                     const key::Bypass& bypass, base::Duration elapsed) const;

  [[nodiscard]] const cl::Dispatch& dispatch() const { return cl_; }
  [[nodiscard]] const settings::Settings& settings() const { return engine_.settings(); }
  store::Store& store() { return engine_.store(); }
  cl::Identities& identities() { return identities_; }

 private:
  BuildResult build_once(BuildRequest request);
  BuildResult record(BuildRequest request, PathEnd end, base::Duration elapsed);

  const cl::Dispatch& cl_;
  engine::Engine engine_;
  store::Store& store_ = engine_.store();
  cl::Identities identities_;
};

}  // namespace clkiln::opencl

// One job on its way through the engine.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/errand.hpp"
#include "base/lock.hpp"
#include "engine/engine.hpp"

namespace clkiln::engine {

class Build {
 public:
  /// `recipe` stands in for the job's own.
  Build(Engine& engine, const Job& job, key::Recipe recipe);

  Result run();

 private:
  using Leases = std::vector<std::variant<base::FileLock, FleetLease>>;

  /// One key, for all of the job's devices that share it.
  struct Target {
    cl_device_id device = nullptr;  ///< The first of them.
    std::shared_ptr<const cl::Identity> identity;
    key::Key key;
    Found found;
    bool compiled = false;
    std::string kernels;  ///< For the journal.
  };

  void make_keys();
  void look_up();
  void hand_to_workers();
  void take_leases();
  void fetch_missing();
  std::optional<Result> load_entries();
  std::optional<Result> compile_missing();
  Result compile_all();
  Result bypass(const key::Bypass& cause);

  cl::Built run_compiler();
  /// `built` are the devices that `program` has just been built for.
  void capture_all(cl_program program, std::span<const cl_device_id> built);
  void capture(cl_program program, std::span<const cl_device_id> built, Target& target);
  [[nodiscard]] bool would_sign_strangers_code(const Target& target) const;
  [[nodiscard]] std::vector<std::string> input_binaries(const Target& target) const;
  void drop_refused_entries();
  void dump_sources() const;
  Result finish(cl::Built built, std::vector<store::EntryPtr> entries);

  [[nodiscard]] bool all_found() const;
  [[nodiscard]] bool is_dear(const Target& target) const;

  Engine& engine_;
  const cl::Dispatch& cl_;
  Tiers& tiers_;
  const Job& job_;
  std::shared_ptr<key::Recipe> recipe_;
  bool resolved_ = false;
  std::vector<Target> targets_;            // In the order of their keys.
  std::vector<base::Digest> device_keys_;  // For each of the job's devices.
  Leases leases_;
  std::optional<base::Errand> keeping_;  // Of fetched entries.
  cl_int refusal_ = CL_SUCCESS;  // What the driver said to the entries, if it would not load them.
  base::Stopwatch watch_;
  base::Duration compile_time_{};
  base::Duration workers_time_{};
};

}  // namespace clkiln::engine

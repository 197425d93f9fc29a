// NVRTC's steps of the engine's path.
#pragma once

#include <functional>
#include <optional>

#include "core/engine/engine.hpp"
#include "nvrtc/build/library.hpp"

namespace clkiln::nvrtc {

struct Compiled {
  Status status = kSuccess;
  /// For a hit. NVRTC's own program has then not been compiled.
  std::optional<Result> stored;
};

/// What differs between an application and a worker.
struct Policy {
  engine::Build::Steps steps;
  std::string name_space;
  /// Is called before an entry is stored, and may throw.
  std::function<void(const Facts&)> check_facts;
};

/// One program on its way through the engine.
class ProgramBuild final : public engine::Build {
 public:
  /// Throws key::Bypass.
  ProgramBuild(store::Store& store, const Library& library, Handle program, const Request& request,
               Policy policy);

  [[nodiscard]] Steps steps() const override { return policy_.steps; }
  std::vector<engine::Target*> targets() override { return {&target_}; }
  bool accepts(const engine::Target& target, const store::Entry& candidate) override;
  [[nodiscard]] engine::OwnCaches own_caches(const engine::Target& target) const override;
  std::optional<service::Device> device_of(const engine::Target& target) override;
  std::optional<std::string> load() override;
  bool compile() override;
  void capture() override;

  [[nodiscard]] const engine::Target& target() const { return target_; }
  [[nodiscard]] const Reading& reading() const { return reading_; }
  /// Of the entry that was found or stored.
  [[nodiscard]] const Facts& facts() const { return facts_; }
  /// Nothing until it has been loaded or compiled.
  std::optional<Compiled>& compiled() { return compiled_; }

 private:
  [[nodiscard]] bool will_store() const { return writes_entries(store_.settings.mode); }
  void store_result();

  store::Store& store_;
  const Library& library_;
  Handle program_;
  const Request& request_;
  Policy policy_;
  Reading reading_;
  engine::Target target_;
  Facts facts_;
  base::Time latest_rejected_ = base::Time::min();
  std::string change_;  ///< Why that candidate was rejected.
  std::shared_ptr<Observation> observation_ = std::make_shared<Observation>();
  base::Time started_;
  bool is_first_compile_ = false;  ///< Of this process.
  std::optional<Compiled> compiled_;
};

}  // namespace clkiln::nvrtc

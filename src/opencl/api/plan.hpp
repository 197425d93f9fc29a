// From a request to what each device's compiler will be given.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "opencl/api/compilation.hpp"
#include "opencl/api/defaults.hpp"

/// What the application's callback writes into.
struct clkiln_source {
  clkiln::api::Source source;
};

namespace clkiln::api {

/// The application's own share of a source. Its callback runs at the first need, and only then.
class Body {
 public:
  explicit Body(const clkiln_request& request) : request_(request) {}

  [[nodiscard]] const clkiln_request& request() const { return request_; }
  /// Throws Refusal.
  const Source& source();

 private:
  const clkiln_request& request_;
  std::optional<Source> source_;
};

/// One request for one target. Each device is in a compilation or among the refused.
struct Plan {
  std::vector<std::unique_ptr<Compilation>>
      compilations;                   ///< One for each distinct source and options.
  std::vector<DeviceResult> refused;  ///< Devices that lack the precision, or take no IL.

  /// Runs or waits for the compilations. The outcomes come in the order of `devices`.
  std::vector<DeviceResult> outcomes(Devices devices, const BuilderPtr& builder) const;
};

/// `preambles` has one for each device. Throws Refusal.
Plan make_plan(const cl::Dispatch& cl, const ResolvedTarget& resolved, Body& body,
               const std::vector<Preamble>& preambles);

/// Whether the plan's text is all that its programs depend on: no file, no input, and not the time.
bool is_self_contained(const Plan& plan, opencl::Builder& builder);

}  // namespace clkiln::api

// The API's path from a request to a result: per-context tier, build, batch, engine.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "opencl/api/defaults.hpp"
#include "opencl/api/opencl.hpp"
#include "opencl/api/programs.hpp"

namespace clkiln::api {

using Targets = std::span<const clkiln_target>;
using Requests = std::span<const clkiln_request* const>;

/// Builds that need nothing of their caller any more.
struct StartedBuilds {
  std::vector<PendingBuildPtr> builds;  ///< For each request, one for each target.
  std::string backtrace;                ///< Of the caller, if wanted.
};

/// What becomes of a device that lacks a request's precision.
enum class Unsupported { kFails, kPassedOver };

/// Thread-safe. Bad arguments throw Refusal; a failed build is a result.
class Cache {
 public:
  explicit Cache(const clkiln_config& config);

  /// `start` and `finish`, but a hit for one target allocates nothing.
  ResultPtr build(Targets targets, const clkiln_request* request);
  /// New programs, which the cache neither shares nor keeps.
  ResultPtr build_privately(const clkiln_target& target, const clkiln_request& request);

  /// Does all that needs the caller's arguments or thread, and waits for no compiler.
  StartedBuilds start(Targets targets, Requests requests);
  ResultPtr finish(const StartedBuilds& pending, Unsupported unsupported);

  void set_defaults(const clkiln_target& target, const Preamble& preamble);
  void forget(cl_context context);
  void clear();

 private:
  [[nodiscard]] ResolvedTarget resolve_checked(const clkiln_target& target) const;
  PendingBuildPtr join_or_start(const ResolvedTarget& resolved, Body& body);

  OpenCl& opencl_;
  const cl::Dispatch& cl_;
  const bool backtraces_;
  const BuilderPtr builder_;
  Defaults defaults_;
  Programs programs_;
};

}  // namespace clkiln::api

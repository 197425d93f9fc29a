// The per-context tier, and the builds that are on their way into it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/store/lru.hpp"
#include "opencl/api/plan.hpp"
#include "opencl/api/query.hpp"
#include "os/process.hpp"

namespace clkiln::api {

/// One query's build, shared by all who ask for it before it ends.
class PendingBuild {
 public:
  /// A pending build that nobody else can join, and whose programs are not kept.
  PendingBuild(QueryPtr query, Plan plan) : query_(std::move(query)), plan_(std::move(plan)) {}

  [[nodiscard]] const Plan& plan() const { return plan_; }

 private:
  friend class Programs;

  QueryPtr query_;
  int process_ = os::this_pid();  ///< A forked child has the pending build but not its threads.

  std::mutex planning_;
  bool planned_ = false;  ///< Stays false if planning threw.
  Plan plan_;

  std::mutex finishing_;
  ResultPtr result_;
};

using PendingBuildPtr = std::shared_ptr<PendingBuild>;

/// Thread-safe.
class Programs {
 public:
  explicit Programs(std::size_t capacity) : kept_(capacity) {}

  /// Empty on a miss. Allocates nothing.
  ResultPtr find(const Query& query) {
    auto found = kept_.find(query);
    return found ? std::move(*found) : ResultPtr();
  }

  /// The pending build for this query. Calls `plan` only if there is neither a program nor a
  /// pending build yet.
  PendingBuildPtr join(const QueryPtr& query, const std::function<Plan()>& plan);

  /// Runs or waits for the pending build's compilations, and keeps its programs if all were built.
  ResultPtr finish(PendingBuild& build, const BuilderPtr& builder);

  /// Drops the programs of a context, or with null of all. Pending builds will not be kept.
  void drop(cl_context context);

 private:
  /// Lists `build` unless its query has one already, and returns the one that is listed.
  PendingBuildPtr add_pending(const PendingBuildPtr& build);
  bool is_pending(const PendingBuild& build);
  /// Returns whether it was listed.
  bool remove_pending(const PendingBuild& build);

  store::Lru<QueryPtr, ResultPtr, QueryHash, QueryEqual> kept_;
  os::Mutex mutex_;
  std::unordered_map<QueryPtr, PendingBuildPtr, QueryHash, QueryEqual> pending_;
};

}  // namespace clkiln::api

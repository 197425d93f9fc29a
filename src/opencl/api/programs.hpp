// The per-context tier: what tells its programs apart, and the builds on their way into it.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/store/lru.hpp"
#include "opencl/api/defaults.hpp"
#include "opencl/api/plan.hpp"
#include "opencl/api/target.hpp"
#include "os/process.hpp"

namespace clkiln::api {

/// Made of references to the caller's own arguments, so that a lookup copies nothing.
struct Query {
  cl_context context;
  Devices devices;
  Stamp defaults;
  const clkiln_request* request;

  [[nodiscard]] std::size_t hash() const;
  bool operator==(const Query& other) const;
};

/// A query that owns all it refers to. While it lives, no new context or device can have the
/// address of one of its own.
class KeptQuery {
 public:
  KeptQuery(const cl::Dispatch& cl, const Query& query);
  KeptQuery(const KeptQuery&) = delete;
  KeptQuery& operator=(const KeptQuery&) = delete;

  [[nodiscard]] const Query& query() const { return query_; }

 private:
  void keep(clkiln_text& text);

  Query query_;
  clkiln_request request_;
  std::vector<cl_device_id> devices_;
  std::vector<clkiln_define> defines_;
  std::vector<clkiln_constant> constants_;
  std::vector<clkiln_header> headers_;
  std::list<std::string> texts_;
  std::vector<Device> held_devices_;
  cl::Context context_;
};

using QueryPtr = std::shared_ptr<const KeptQuery>;

inline const Query& query_of(const Query& query) {
  return query;
}
inline const Query& query_of(const QueryPtr& kept) {
  return kept->query();
}

struct QueryHash {
  std::size_t operator()(const auto& key) const { return query_of(key).hash(); }
};
struct QueryEqual {
  bool operator()(const auto& a, const auto& b) const { return query_of(a) == query_of(b); }
};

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

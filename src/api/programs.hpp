// The per-context tier, and the builds that are on their way into it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "api/plan.hpp"
#include "api/query.hpp"
#include "base/process.hpp"
#include "store/lru.hpp"

namespace clkiln::api {

/// One query's build, shared by all who ask for it before it ends.
class Flight {
 public:
  /// A flight that nobody else can join, and whose programs are not kept.
  Flight(QueryPtr query, Plan plan) : query_(std::move(query)), plan_(std::move(plan)) {}

  [[nodiscard]] const Plan& plan() const { return plan_; }

 private:
  friend class Programs;

  QueryPtr query_;
  int process_ = base::this_pid();  ///< A forked child has the flight but not its threads.

  std::mutex planning_;
  bool planned_ = false;  ///< Stays false if planning threw.
  Plan plan_;

  std::mutex landing_;
  ResultPtr result_;
};

using FlightPtr = std::shared_ptr<Flight>;

/// Thread-safe.
class Programs {
 public:
  explicit Programs(std::size_t capacity) : kept_(capacity) {}

  /// Empty on a miss. Allocates nothing.
  ResultPtr find(const Query& query) {
    auto found = kept_.find(query);
    return found ? std::move(*found) : ResultPtr();
  }

  /// The flight for this query. Calls `plan` only if there is neither a program nor a flight yet.
  FlightPtr join(const QueryPtr& query, const std::function<Plan()>& plan);

  /// Runs or waits for the flight's tasks, and keeps its programs if all were built.
  ResultPtr land(Flight& flight, engine::Engine& engine);

  /// Drops the programs of a context, or with null of all. Flights in the air will not be kept.
  void drop(cl_context context);

 private:
  /// Lists `flight` unless its query has one already, and returns the one that is listed.
  FlightPtr enlist(const FlightPtr& flight);
  bool is_listed(const Flight& flight);
  /// Returns whether it was listed.
  bool delist(const Flight& flight);

  store::Lru<QueryPtr, ResultPtr, QueryHash, QueryEqual> kept_;
  base::Mutex mutex_;
  std::unordered_map<QueryPtr, FlightPtr, QueryHash, QueryEqual> flights_;
};

}  // namespace clkiln::api

#include "api/programs.hpp"

#include <utility>

namespace clkiln::api {

FlightPtr Programs::join(const QueryPtr& query, const std::function<Plan()>& plan) {
  while (true) {
    auto own = std::make_shared<Flight>(query, Plan());
    std::unique_lock planning(own->planning_);
    if (FlightPtr other = enlist(own); other != own) {
      planning.unlock();
      const std::lock_guard wait(other->planning_);
      if (other->planned_) return other;
      continue;
    }
    try {
      // A flight may have landed since the caller looked.
      own->result_ = find(query->query());
      if (!own->result_) own->plan_ = plan();
    } catch (...) {
      delist(*own);
      throw;
    }
    if (own->result_) delist(*own);
    own->planned_ = true;
    return own;
  }
}

ResultPtr Programs::land(Flight& flight, engine::Engine& engine) {
  const std::lock_guard lock(flight.landing_);
  if (flight.result_) return flight.result_;
  const Query& query = flight.query_->query();
  flight.result_ = ResultPtr(flight.plan_.outcomes(query.devices, engine));

  // Kept before it is delisted, so that a newcomer always finds the one or the other; and taken
  // back if `drop` came in between.
  const bool keep = flight.result_->status == CL_SUCCESS && is_listed(flight);
  if (keep) kept_.insert(flight.query_, flight.result_);
  if (!delist(flight) && keep) kept_.erase(query);
  return flight.result_;
}

void Programs::drop(cl_context context) {
  const auto matches = [&](const QueryPtr& kept) {
    return context == nullptr || kept->query().context == context;
  };
  decltype(flights_) dropped;
  {
    const std::lock_guard lock(mutex_);
    for (auto next = flights_.begin(); next != flights_.end();) {
      const auto flight = next++;
      if (matches(flight->first)) dropped.insert(flights_.extract(flight));
    }
  }
  kept_.erase_if([&](const QueryPtr& kept, const ResultPtr&) { return matches(kept); });
}

FlightPtr Programs::enlist(const FlightPtr& flight) {
  FlightPtr inherited;  // Dies outside the lock.
  const std::lock_guard lock(mutex_);
  FlightPtr& listed = flights_.try_emplace(flight->query_, flight).first->second;
  if (listed->process_ != flight->process_) inherited = std::exchange(listed, flight);
  return listed;
}

bool Programs::is_listed(const Flight& flight) {
  const std::lock_guard lock(mutex_);
  const auto found = flights_.find(flight.query_);
  return found != flights_.end() && found->second.get() == &flight;
}

bool Programs::delist(const Flight& flight) {
  decltype(flights_)::node_type delisted;  // Dies outside the lock.
  const std::lock_guard lock(mutex_);
  const auto found = flights_.find(flight.query_);
  if (found == flights_.end() || found->second.get() != &flight) return false;
  delisted = flights_.extract(found);
  return true;
}

}  // namespace clkiln::api

#include "opencl/api/programs.hpp"

#include <utility>

namespace clkiln::api {

PendingBuildPtr Programs::join(const QueryPtr& query, const std::function<Plan()>& plan) {
  while (true) {
    auto own = std::make_shared<PendingBuild>(query, Plan());
    std::unique_lock planning(own->planning_);
    if (PendingBuildPtr other = add_pending(own); other != own) {
      planning.unlock();
      const std::lock_guard wait(other->planning_);
      if (other->planned_) return other;
      continue;
    }
    const auto delist = [this](const PendingBuild* build) {
      if (!build->planned_ || build->result_) remove_pending(*build);
    };
    const std::unique_ptr<PendingBuild, decltype(delist)> at_end(own.get(), delist);
    // A pending build may have finished since the caller looked.
    own->result_ = find(query->query());
    if (!own->result_) own->plan_ = plan();
    own->planned_ = true;
    return own;
  }
}

ResultPtr Programs::finish(PendingBuild& build, const BuilderPtr& builder) {
  const std::lock_guard lock(build.finishing_);
  if (build.result_) return build.result_;
  const Query& query = build.query_->query();
  build.result_ = ResultPtr(build.plan_.outcomes(query.devices, builder));

  // Kept before it is delisted, so that a newcomer always finds the one or the other; and taken
  // back if `drop` came in between.
  const bool keep = build.result_->status == CL_SUCCESS && is_pending(build);
  if (keep) kept_.insert(build.query_, build.result_);
  if (!remove_pending(build) && keep) kept_.erase(query);
  return build.result_;
}

void Programs::drop(cl_context context) {
  const auto matches = [&](const QueryPtr& kept) {
    return context == nullptr || kept->query().context == context;
  };
  decltype(pending_) dropped;
  {
    const std::lock_guard lock(mutex_);
    for (auto next = pending_.begin(); next != pending_.end();) {
      const auto build = next++;
      if (matches(build->first)) dropped.insert(pending_.extract(build));
    }
  }
  kept_.erase_if([&](const QueryPtr& kept, const ResultPtr&) { return matches(kept); });
}

PendingBuildPtr Programs::add_pending(const PendingBuildPtr& build) {
  PendingBuildPtr inherited;  // Dies outside the lock.
  const std::lock_guard lock(mutex_);
  PendingBuildPtr& listed = pending_.try_emplace(build->query_, build).first->second;
  if (listed->process_ != build->process_) inherited = std::exchange(listed, build);
  return listed;
}

bool Programs::is_pending(const PendingBuild& build) {
  const std::lock_guard lock(mutex_);
  const auto found = pending_.find(build.query_);
  return found != pending_.end() && found->second.get() == &build;
}

bool Programs::remove_pending(const PendingBuild& build) {
  decltype(pending_)::node_type delisted;  // Dies outside the lock.
  const std::lock_guard lock(mutex_);
  const auto found = pending_.find(build.query_);
  if (found == pending_.end() || found->second.get() != &build) return false;
  delisted = pending_.extract(found);
  return true;
}

}  // namespace clkiln::api

#include "core/service/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace clkiln::service {

void Scheduler::set(const JobId& id, Job job) {
  if (job.lane.empty()) job.lane = id;
  const auto [place, is_new] = jobs_.try_emplace(id);
  auto& [turn, present] = place->second;
  if (!is_new) turns_.erase(turn);
  turn = {job.priority, is_new ? next_turn_++ : turn.second};
  present = std::move(job);
  turns_.emplace(turn, id);
}

void Scheduler::remove(const JobId& id) {
  if (const auto removed = jobs_.extract(id)) turns_.erase(removed.mapped().first);
}

int Scheduler::put_off(const JobId& id, Instant now) {
  using namespace std::chrono_literals;
  const Job job = jobs_.at(id).second;
  remove(id);
  set(id, job);
  Pause& pause = pauses_[job.lane];
  pause.until = now + std::min<base::Duration>(100ms * (1 << std::min(pause.failures, 7)), 10s);
  return ++pause.failures;
}

Scheduler::Decisions Scheduler::decide(Instant now) {
  Decisions decisions;
  unsigned busy = 0;
  for (auto& [id, running] : running_) {
    const bool has_worker = running.job.worker_limit > 0;
    busy += has_worker ? 1 : 0;
    // A worker cannot take back a priority that it has lowered, so an awaited job needs a new one.
    const auto job = jobs_.find(id);
    const bool must_end =
        job == jobs_.end() || (has_worker && job->second.second.priority < running.job.priority);
    if (must_end && !std::exchange(running.is_interrupted, true)) decisions.interrupt.push_back(id);
  }

  unsigned promised = 0;
  std::map<std::string, Pause> pauses;  // Of the lanes that still have jobs.
  for (const auto& [turn, id] : turns_) {
    const Job& job = jobs_.at(id).second;
    pauses.insert(pauses_.extract(job.lane));
    const auto pause = pauses.find(job.lane);
    if (pause != pauses.end() && pause->second.until > now) continue;
    if (!is_ready(id, job, now)) continue;
    if (job.worker_limit == 0 || busy + promised < job.worker_limit) {
      busy += job.worker_limit > 0 ? 1 : 0;
      running_.emplace(id, Running{job});
      decisions.start.push_back(id);
    } else if (job.priority == Priority::kAwaited && promised < job.worker_limit &&
               make_room(promised, decisions)) {
      ++promised;
    }
  }
  pauses_ = std::move(pauses);
  return decisions;
}

bool Scheduler::is_ready(const JobId& id, const Job& job, Instant now) const {
  return job.due <= now && !jobs_.contains(job.after) &&
         std::ranges::none_of(running_, [&](const auto& other) {
           return other.first == id || other.second.job.lane == job.lane;
         });
}

bool Scheduler::make_room(unsigned promised, Decisions& decisions) {
  unsigned ending = 0;
  std::pair<const JobId, Running>* least_urgent = nullptr;
  for (auto& each : running_) {
    const auto& [job, is_interrupted] = each.second;
    if (job.worker_limit == 0) continue;
    ending += is_interrupted ? 1 : 0;
    const Priority to_pass =
        least_urgent != nullptr ? least_urgent->second.job.priority : Priority::kAwaited;
    if (!is_interrupted && job.priority > to_pass) least_urgent = &each;
  }
  if (ending > promised) return true;
  if (least_urgent == nullptr) return false;
  least_urgent->second.is_interrupted = true;
  decisions.interrupt.push_back(least_urgent->first);
  return true;
}

}  // namespace clkiln::service

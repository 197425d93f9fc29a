#include "core/service/pool.hpp"

namespace clkiln::service {

void Pool::set(const JobId& id, Job job, Begin begin) {
  scheduler_.set(id, std::move(job));
  begins_[id] = std::move(begin);
}

void Pool::remove(const JobId& id) {
  scheduler_.remove(id);
  begins_.erase(id);
}

void Pool::advance() {
  threads_.remove_if([](const auto& thread) {
    return thread.wait_for(base::Duration()) == std::future_status::ready;
  });
  const Scheduler::Decisions decisions = scheduler_.decide(now());
  for (const JobId& id : decisions.interrupt) interruptions_[id].request_stop();
  for (const JobId& id : decisions.start) start(id);
}

void Pool::start(const JobId& id) {
  const auto begin = begins_.find(id);
  if (begin == begins_.end()) return scheduler_.ended(id);  // The end of another has removed it.
  const std::shared_ptr<Work> work = begin->second();
  std::shared_ptr<Worker> worker;
  if (const std::optional<Worker::Plan> plan = work->plan())
    worker = spare_ && spare_->plan() == plan ? std::move(spare_) : std::make_shared<Worker>(*plan);
  const std::stop_token interruption = (interruptions_[id] = {}).get_token();
  const bool has_thread = store::log_failure(settings_, "the helper: ", [&] {
    threads_.push_back(std::async(std::launch::async, &Pool::work_on, this, id, work,
                                  std::move(worker), interruption));
  });
  if (has_thread) return;
  scheduler_.ended(id);
  work->end(false);
  changed_.notify_all();
}

void Pool::work_on(const JobId& id, std::shared_ptr<Work> work, std::shared_ptr<Worker> worker,
                   const std::stop_token& interruption) {
  store::log_failure(settings_, "the helper: ", [&] { work->run(worker.get(), interruption); });
  std::unique_lock lock(mutex_);
  scheduler_.ended(id);
  interruptions_.erase(id);
  work->end(interruption.stop_requested());
  spare_ = std::move(worker);
  advance();
  // An idle worker would hold a context on a card, so it ends unless a job has taken it.
  worker = std::move(spare_);
  ++ending_;
  lock.unlock();
  worker.reset();
  work.reset();
  lock.lock();
  --ending_;
  changed_.notify_all();
}

}  // namespace clkiln::service

#include "helper/task_workers.hpp"

#include <algorithm>

#include "client/launch.hpp"
#include "client/tasks.hpp"
#include "settings/values.hpp"

namespace clkiln::helper {

client::Worker worker_for(const store::Task& task, const settings::Settings& settings,
                          Urgency urgency) {
  os::Launch launch = client::helper_launch(os::program_path(), settings, "worker");
  os::Environment& variables = launch.environment;
  std::erase_if(variables, [](const auto& item) { return client::travels_with_task(item.first); });
  variables["CLKILN_HELPER_TIMEOUT"] = settings::duration_to_text(settings.helper_timeout);
  variables.insert(task.environment.begin(), task.environment.end());
  if (urgency == Urgency::kBackground) variables[client::kHelperVariable] = client::kInBackground;
  return {std::move(launch), settings.helper_timeout};
}

std::size_t TaskWorkers::tasks_running() const {
  return std::ranges::count_if(slots_, [](const Slot& slot) { return slot.running.has_value(); });
}

bool TaskWorkers::runs(const store::TaskId& id) const {
  return std::ranges::any_of(
      slots_, [&](const Slot& slot) { return slot.running && slot.running->task.id == id; });
}

TaskWorkers::Slot* TaskWorkers::free_slot(unsigned most) {
  const auto idle = std::ranges::find_if(
      slots_, [&](const Slot& slot) { return !slot.running && slot.number < most; });
  if (idle != slots_.end()) return &*idle;
  for (unsigned i = 0; i < most && slots_.size() < most; ++i) {
    os::FileLock lock = slot_lock(folder_, container_, i);
    if (lock.may_proceed()) return &slots_.emplace_back(std::move(lock), i);
  }
  return nullptr;
}

void TaskWorkers::start(Slot& slot, const settings::Settings& settings, Running running) {
  const store::Task& task = running.task;
  if (!slot.worker || slot.environment != task.environment) {
    slot.environment = task.environment;
    if (prepared_ && prepared_->environment == task.environment) {
      slot.worker.emplace(std::move(prepared_->worker));
      prepared_.reset();
    } else {
      slot.worker.emplace(worker_for(task, settings, urgency_));
    }
  }
  slot.has_reply = false;
  Running& started = slot.running.emplace(std::move(running));
  started.reply = std::async(std::launch::async, [this, &slot, &started] {
    const auto tell = [this](Slot* done) {
      const std::lock_guard lock(mutex_);
      done->has_reply = true;
      replied_.notify_one();
    };
    const std::unique_ptr<Slot, decltype(tell)> in_any_case(&slot, tell);
    return slot.worker->ask(started.task.id, started.cancel.get_token());
  });
}

void TaskWorkers::cancel_all() {
  for (Slot& slot : slots_) {
    if (slot.running) slot.running->cancel.request_stop();
  }
}

void TaskWorkers::wait_for_a_reply(base::Duration patience) {
  std::unique_lock lock(mutex_);
  replied_.wait_for(lock, patience, [&] {
    return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.has_reply.load(); });
  });
}

void TaskWorkers::collect(
    const std::function<void(const Running&, const client::CompileReply&)>& take) {
  for (Slot& slot : slots_) {
    if (!slot.running || !slot.has_reply) continue;
    take(*slot.running, slot.running->reply.get());
    slot.running.reset();
  }
}

void TaskWorkers::dismiss_idle() {
  slots_.remove_if([](const Slot& slot) { return !slot.running; });
}

}  // namespace clkiln::helper

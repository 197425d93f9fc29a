#include "api/batch.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <system_error>
#include <thread>

#include "base/process.hpp"
#include "engine/helper.hpp"
#include "engine/workers.hpp"

namespace clkiln::api {
namespace {

/// Tasks that would compile the same thing. They run in turn, so that all but the first hit.
using Lane = std::vector<Task*>;

std::vector<Lane> lanes_of(engine::Engine& engine, std::span<Task* const> tasks) {
  std::vector<Lane> lanes;
  std::map<base::Digest, std::size_t> numbers;
  for (Task* task : tasks) {
    const Order& order = task->order();
    base::Writer likeness;
    likeness.text(order.source.text()).optional_text(order.options);
    likeness.digest(device_model(engine, order.devices.front()));
    const auto [lane, is_new] = numbers.emplace(base::digest_of(likeness.bytes()), lanes.size());
    if (is_new) lanes.emplace_back();
    lanes[lane->second].push_back(task);
  }
  return lanes;
}

/// Null where they would gain nothing, or could not hand back what they compile.
std::unique_ptr<engine::Workers> workers_for(engine::Engine& engine, std::size_t lanes) {
  const base::Settings& settings = engine.settings();
  const unsigned cores = base::core_count();
  if (lanes < 2 || cores < 2 || settings.mode != base::Mode::kOn || !engine.tiers().stores()) {
    return nullptr;
  }
  const std::string helper = engine::find_helper(settings);
  return helper.empty() ? nullptr : std::make_unique<engine::Workers>(helper, settings, cores);
}

void run_lane(engine::Engine& engine, const Lane& lane, engine::Workers* workers) noexcept {
  for (Task* task : lane) {
    try {
      task->run(engine, workers);
    } catch (const std::exception&) {
      return;  // The owner meets it again, on a thread that can report it.
    }
  }
}

}  // namespace

void run_batch(engine::Engine& engine, std::span<Task* const> tasks) {
  if (tasks.size() == 1) {
    run_lane(engine, {tasks.front()}, nullptr);
    return;
  }
  const std::vector<Lane> lanes = lanes_of(engine, tasks);
  const std::unique_ptr<engine::Workers> workers = workers_for(engine, lanes.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < lanes.size(); i = next++)
      run_lane(engine, lanes[i], workers.get());
  };
  std::vector<std::jthread> threads;
  try {
    const std::size_t wanted = std::min<std::size_t>(lanes.size(), thread_limit());
    while (threads.size() + 1 < wanted) threads.emplace_back(work);
  } catch (const std::system_error&) {
    work();  // The process is out of threads; those that did start share the lanes with this one.
    return;
  }
  work();
}

unsigned thread_limit() {
  constexpr unsigned kLeast = 8;
  return std::max(base::core_count(), kLeast);
}

}  // namespace clkiln::api

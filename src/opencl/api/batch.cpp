#include "opencl/api/batch.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/parallel.hpp"
#include "core/service/client/batch.hpp"
#include "core/service/client/launch.hpp"
#include "opencl/build/setup.hpp"
#include "os/process.hpp"

namespace clkiln::api {
namespace {

/// How many builds may be in drivers at once. A driver compiles one program at a time in a process,
/// but platforms do not wait for each other, and a thread may be waiting for a lease or a remote.
unsigned thread_limit() {
  constexpr unsigned kLeast = 8;
  return std::max(os::core_count(), kLeast);
}

/// Compilations that would compile the same thing. They run in turn, so that all but the first hit.
using Group = std::vector<Compilation*>;

std::vector<Group> groups_of(opencl::Builder& builder, std::span<Compilation* const> compilations) {
  std::vector<Group> groups;
  std::map<base::Digest, std::size_t> numbers;
  for (Compilation* compilation : compilations) {
    const Input& input = compilation->input();
    base::Writer likeness;
    const scan::Recipe recipe = input.recipe();
    likeness.text(recipe.text).optional_text(recipe.options);
    for (const auto& [id, value] : recipe.constants) likeness.number(id).text(value);
    likeness.digest(device_model(builder, input.devices.front()));
    const auto [group, is_new] = numbers.emplace(base::digest_of(likeness.bytes()), groups.size());
    if (is_new) groups.emplace_back();
    groups[group->second].push_back(compilation);
  }
  return groups;
}

/// Null where they would gain nothing, or could not hand back what they compile.
std::unique_ptr<service::Batch> workers_for(opencl::Builder& builder, std::size_t groups) {
  const settings::Settings& settings = builder.settings();
  const unsigned cores = os::core_count();
  if (groups < 2 || cores < 2 || settings.mode != settings::Mode::kOn ||
      !builder.store().cache.writable()) {
    return nullptr;
  }
  const base::Path helper = service::find_helper(settings);
  const unsigned limit = service::worker_limit(settings, cores);
  return helper.empty() ? nullptr
                        : std::make_unique<service::Batch>(helper, settings,
                                                           opencl::setup_for(settings), limit);
}

void run_group(const BuilderPtr& builder, const Group& group, service::Batch* workers) noexcept {
  for (Compilation* compilation : group) {
    // The owner meets a failure again, on a thread that can report it.
    if (!store::log_failure(builder->settings(), "", [&] { compilation->run(builder, workers); }))
      return;
  }
}

}  // namespace

void run_batch(const BuilderPtr& builder, std::span<Compilation* const> compilations) {
  if (compilations.size() == 1) {
    run_group(builder, {compilations.front()}, nullptr);
    return;
  }
  const std::vector<Group> groups = groups_of(*builder, compilations);
  const std::unique_ptr<service::Batch> workers = workers_for(*builder, groups.size());
  base::for_each_in_parallel(groups.size(), thread_limit(),
                             [&](std::size_t i) { run_group(builder, groups[i], workers.get()); });
}

struct Background::Threads {
  /// The one that the calling thread belongs to.
  static inline thread_local const Threads* current = nullptr;

  const int process = os::this_pid();
  std::mutex mutex;
  std::condition_variable thread_ended;
  std::deque<std::function<void()>> waiting;
  unsigned running = 0;

  void drain() {
    current = this;
    std::unique_lock lock(mutex);
    while (!waiting.empty()) {
      std::function<void()> work = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      work();
      work = nullptr;  // What it holds is released before anyone is told that all is done.
      lock.lock();
    }
    --running;
    thread_ended.notify_all();
  }
};

Background::~Background() {
  if (!threads_ || threads_.get() == Threads::current || threads_->process != os::this_pid())
    return;
  std::unique_lock lock(threads_->mutex);
  threads_->thread_ended.wait(lock, [&] { return threads_->running == 0; });
}

void Background::post(std::function<void()> work) {
  const std::shared_ptr<Threads> own = own_threads();
  const std::lock_guard lock(own->mutex);
  if (own->running < thread_limit()) {
    try {
      std::thread([own] { own->drain(); }).detach();
      ++own->running;
    } catch (const std::system_error&) {
      if (own->running == 0) throw;
    }
  }
  own->waiting.push_back(std::move(work));
}

std::shared_ptr<Background::Threads> Background::own_threads() {
  const std::lock_guard lock(mutex_);
  if (!threads_ || threads_->process != os::this_pid()) threads_ = std::make_shared<Threads>();
  return threads_;
}

}  // namespace clkiln::api

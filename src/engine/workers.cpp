#include "engine/workers.hpp"

#include <atomic>
#include <span>
#include <system_error>

#include "base/bytes.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "engine/helper.hpp"

namespace clkiln::engine {
namespace {

/// How long a worker that has been let go may take to remove its files.
constexpr base::Duration kFarewell = std::chrono::seconds(2);

std::atomic<std::size_t> workers_in_process = 0;

bool reserve_worker(std::size_t limit) {
  for (std::size_t count = workers_in_process; count < limit;) {
    if (workers_in_process.compare_exchange_weak(count, count + 1)) return true;
  }
  return false;
}

void dismiss(std::span<const base::Channel> workers) {
  for (const base::Channel& worker : workers) worker.hang_up();
  const base::Stopwatch watch;
  for (const base::Channel& worker : workers) {
    static_cast<void>(worker.other_end_gone(kFarewell - watch.elapsed()));
  }
}

Report last_report(Verdict verdict, std::string reason) {
  return {.verdict = verdict, .reason = std::move(reason), .is_last = true};
}

}  // namespace

Workers::Workers(std::string helper, base::Settings settings, std::size_t limit)
    : helper_(std::move(helper)), settings_(std::move(settings)), limit_(limit) {}

Workers::~Workers() {
  dismiss(idle_);
  workers_in_process -= idle_.size();
}

Report Workers::carry_out(const Order& order) {
  const std::string message = encode_order(order);
  std::optional<base::Channel> worker;
  try {
    worker = engage();
  } catch (const std::system_error& error) {
    return {.verdict = Verdict::kFailed, .reason = error.what()};
  }
  if (!worker) return {.verdict = Verdict::kFailed, .reason = "there is no room for a worker"};
  Report report = converse(*worker, message);
  release(*std::move(worker), report.is_last);
  return report;
}

std::optional<base::Channel> Workers::engage() {
  std::unique_lock lock(mutex_);
  while (idle_.empty()) {
    if (reserve_worker(limit_)) {
      try {
        idle_.push_back(start_worker());
      } catch (...) {
        --workers_in_process;
        throw;
      }
    } else if (busy_ == 0) {
      return std::nullopt;
    } else {
      released_.wait(lock);
    }
  }
  base::Channel worker = std::move(idle_.back());
  idle_.pop_back();
  ++busy_;
  return worker;
}

base::Channel Workers::start_worker() const {
  auto [ours, theirs] = base::Channel::connected_pair();
  base::Launch launch = helper_launch(helper_, settings_, {"compile"});
  launch.channel = theirs.descriptor();
  base::start_detached(launch);
  return std::move(ours);
}

Report Workers::converse(const base::Channel& worker, const std::string& order) const {
  const base::Duration patience = settings_.helper_timeout;
  const base::Stopwatch watch;
  try {
    // A worker that does not listen may still have said why.
    static_cast<void>(worker.send(order, patience));
    if (const auto reply = worker.receive(patience - watch.elapsed())) return decode_report(*reply);
  } catch (const std::exception& error) {
    return last_report(Verdict::kCrashed,
                       base::concat("the answer of ", helper_, " cannot be read: ", error.what()));
  }
  if (watch.elapsed() < patience) return last_report(Verdict::kCrashed, "its worker has gone");
  return last_report(Verdict::kTimedOut,
                     base::concat("not done after ", base::duration_to_text(patience),
                                  "; raise helper_timeout if it needs longer"));
}

void Workers::release(base::Channel worker, bool for_good) {
  if (for_good) dismiss({&worker, 1});
  const std::lock_guard lock(mutex_);
  --busy_;
  released_.notify_all();
  if (for_good) {
    --workers_in_process;
  } else {
    idle_.push_back(std::move(worker));
  }
}

}  // namespace clkiln::engine

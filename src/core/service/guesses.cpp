#include "core/service/guesses.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/service/client/batch.hpp"
#include "core/store/recording.hpp"

namespace clkiln::service {
namespace {

/// Nothing if there is no such recording.
std::optional<base::Duration> recorded_time(const store::Disk& disk, const base::Digest& id) {
  const auto recording = store::read_recording(disk, id, store::Disk::Use::kYes);
  if (!recording) return std::nullopt;
  // It may be another host's word, so it is bounded before any arithmetic.
  return std::min<base::Duration>(recording->compile_time, std::chrono::hours(1));
}

}  // namespace

class Guesses::Guess final : public Work {
 public:
  Guess(std::shared_ptr<Guesses> guesses, const Program* program)
      : guesses_(std::move(guesses)), program_(program) {}

  [[nodiscard]] std::optional<Worker::Plan> plan() const override {
    const Caller& caller = *guesses_->caller_;
    return caller.plan_worker(guesses_->request_.device.setup, Priority::kGuess,
                              caller.settings().helper_timeout);
  }
  void run(Worker* worker, const std::stop_token& interruption) override {
    const base::Stopwatch watch;
    reply_ = worker->ask(GuessJob{program_->recording, guesses_->request_.device.fingerprint},
                         interruption);
    guesses_->caller_->store().log.note_work(store::Remark::Kind::kWork, "compile ahead",
                                             program_->key, watch.elapsed());
  }
  void end(bool /*was_interrupted*/) override { guesses_->conclude(program_, reply_); }

 private:
  std::shared_ptr<Guesses> guesses_;
  const Program* program_;
  Reply reply_{Reply::Status::kLater};
};

Guesses::Guesses(Pool& pool, CallerPtr caller, os::ProcessId application, CompileAhead request,
                 const store::Order& order)
    : pool_(pool),
      caller_(std::move(caller)),
      application_(std::move(application)),
      request_(std::move(request)),
      cursor_(order, request_.place.device_fields) {
  cursor_.move_to(request_.place.program, request_.key);
  if (request_.is_outdated) cursor_.mark_outdated();
  if (most_workers_ == 0) return;
  for (const Program* program : cursor_.ahead()) consider(program);
  awaits_recordings_ = !caller_->settings().remote.empty();
}

bool Guesses::has_entry(const base::Digest& key) const {
  return caller_->store().cache.disk().contains(store::Item::kEntry, key);
}

bool Guesses::may_have_headers(const Program* program) const {
  return program->has_includes || request_.place.candidates > 1;
}

void Guesses::consider(const Program* program) {
  const bool is_stored = has_entry(program->key);
  if (is_stored && !may_have_headers(program)) return;
  if (const auto time = recorded_time(caller_->store().cache.disk(), program->recording))
    candidates_.emplace(program, Candidate{*time, is_stored});
}

std::vector<base::Digest> Guesses::lacking_recordings() const {
  std::vector<base::Digest> ids;
  for (const Program* program : cursor_.ahead()) {
    if ((!has_entry(program->key) || (cursor_.is_outdated() && may_have_headers(program))) &&
        !caller_->store().cache.disk().contains(store::Item::kRecording, program->recording))
      ids.push_back(program->recording);
  }
  return ids;
}

bool Guesses::add_recording(const base::Digest& id) {
  for (const Program* program : cursor_.ahead()) {
    if (program->recording == id) consider(program);
  }
  return advance();
}

void Guesses::hear(const os::ProcessId& sender, const Progress& progress) {
  if (sender != application_) return;
  is_over_ = is_over_ || progress.kind == Progress::Kind::kStop;
  if (progress.device != request_.place.device()) return;
  if (progress.kind == Progress::Kind::kNeeds)
    return cursor_.move_to(progress.program, progress.key);
  if (progress.kind == Progress::Kind::kOutdated) return cursor_.mark_outdated();
  const Program* program = cursor_.find(progress.program);
  if (const auto time = program != nullptr
                            ? recorded_time(caller_->store().cache.disk(), program->recording)
                            : std::nullopt) {
    by_application_.spent += progress.time;
    by_application_.recorded += *time;
  }
}

bool Guesses::advance() {
  constexpr base::Duration kLongestIdle = std::chrono::minutes(2);
  is_over_ = is_over_ || is_quicker_alone() || !os::is_running(application_);
  if (is_over_) {
    for (const auto& [program, candidate] : under_way_) pool_.remove(job_of(program));
    return false;
  }
  for (const Program* next = nullptr; has_idle_core() && (next = choose()) != nullptr;) {
    under_way_.insert(candidates_.extract(next));
    pool_.set(job_of(next), {Priority::kGuess, most_workers_},
              [self = shared_from_this(), next] { return std::make_unique<Guess>(self, next); });
  }
  if (!under_way_.empty()) idle_ = {};
  const auto is_candidate = [&](const Program* program) { return candidates_.contains(program); };
  return !under_way_.empty() || awaits_recordings_ ||
         (idle_.elapsed() < kLongestIdle && std::ranges::any_of(cursor_.ahead(), is_candidate));
}

void Guesses::conclude(const Program* program, const Reply& reply) {
  pool_.remove(job_of(program));
  const auto guess = under_way_.extract(program);
  if (!reply.reason.empty()) store::log_line(caller_->settings(), "a guess: " + reply.reason);
  // As when memory runs out, or awaited work needs the workers. The others would fare no better.
  is_over_ = is_over_ || reply.status >= Reply::Status::kCrashed;
  if (reply.status == Reply::Status::kCompiled) {
    by_workers_.spent += reply.compile_time;
    by_workers_.recorded += guess.mapped().compile_time;
  }
  advance();
}

JobId Guesses::job_of(const Program* program) const {
  return base::concat("guess ", std::to_string(application_.pid), " ", base::to_hex(program->key));
}

unsigned Guesses::most_workers() const {
  constexpr std::uint64_t kMost = 16;
  // For a compiler's heap, and for a context on a card.
  constexpr std::uint64_t kMemoryOfWorker = std::uint64_t{512} << 20;
  if (caller_->cores() < 2) return 0;
  std::uint64_t most =
      std::min({std::uint64_t{caller_->cores()}, kMost, os::spare_memory() / 2 / kMemoryOfWorker});
  if (request_.device.memory != 0)
    most = std::min(most, request_.device.memory / 8 / kMemoryOfWorker);
  return worker_limit(caller_->settings(), static_cast<unsigned>(most));
}

// One core is the application's, unless it waits for one of these compiles. A low priority alone
// would not do: a control group's quota counts all time alike.
bool Guesses::has_idle_core() const {
  return under_way_.size() < most_workers_ &&
         under_way_.size() - under_way_.count(cursor_.current()) + 1 < caller_->cores();
}

// As when the driver's own cache serves it: a worker has no such cache. The recordings may be of a
// slower driver or machine, so their times count only at the pace that workers have shown here.
bool Guesses::is_quicker_alone() const {
  constexpr base::Duration kNoise = std::chrono::milliseconds(250);
  constexpr double kUnknownPace = 0.3;
  const double pace = by_workers_.recorded == base::Duration()
                          ? kUnknownPace
                          : std::min(1.0, by_workers_.spent * 1.0 / by_workers_.recorded);
  return by_application_.recorded * pace > 3 * by_application_.spent + kNoise;
}

// The longest of those that are needed soon: it would be the last to finish.
const Guesses::Program* Guesses::choose() const {
  const Program* best = nullptr;
  unsigned seen = 0;
  for (const Program* program : cursor_.ahead()) {
    const auto candidate = candidates_.find(program);
    if (candidate == candidates_.end() || (candidate->second.has_entry && !cursor_.is_outdated()))
      continue;
    if (best == nullptr || candidate->second.compile_time > candidates_.at(best).compile_time)
      best = program;
    if (++seen == 2 * most_workers_) break;
  }
  return best;
}

}  // namespace clkiln::service

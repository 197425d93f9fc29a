// Which job starts next. This is plain logic over events and a clock: it knows no process or file.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace clkiln::service {

/// The most urgent comes first.
enum class Priority { kAwaited, kBackground, kGuess };

using JobId = std::string;
/// The time since some start, on a clock that is never set.
using Instant = base::Duration;

struct Job {
  Priority priority = Priority::kBackground;
  /// It starts only while fewer workers than this are busy. 0 if it needs none.
  unsigned worker_limit = 0;
  /// The jobs of one lane run one at a time, and pause together. By default it has its own.
  std::string lane;
  Instant due{};
  JobId after;  ///< It waits for as long as this job is there.
};

class Scheduler {
 public:
  struct Decisions {
    std::vector<JobId> start;
    /// These are to end now. Each keeps its worker until `ended`, and then waits again.
    std::vector<JobId> interrupt;
  };

  /// Adds a job, or changes one, which keeps its turn.
  void set(const JobId& id, Job job);
  /// It is interrupted if it runs.
  void remove(const JobId& id);

  /// It has stopped running, and starts again unless it is removed.
  void ended(const JobId& id) { running_.erase(id); }
  /// After a failure that may pass. Its lane pauses, for 0.1 s and then twice as long each time, up
  /// to 10 s. It goes last, in case it is the one that cannot succeed. Gives the number of the
  /// lane's failures in a row.
  int put_off(const JobId& id, Instant now);
  void succeeded(const std::string& lane) { pauses_.erase(lane); }

  Decisions decide(Instant now);

  [[nodiscard]] bool is_running(const JobId& id) const { return running_.contains(id); }
  [[nodiscard]] bool is_empty() const { return jobs_.empty() && running_.empty(); }

 private:
  using Turn = std::pair<Priority, std::uint64_t>;
  struct Running {
    Job job;
    bool is_interrupted = false;
  };
  struct Pause {
    int failures = 0;
    Instant until{};
  };

  [[nodiscard]] bool is_ready(const JobId& id, const Job& job, Instant now) const;
  /// Whether a worker will fall free for an awaited job, beyond the `promised` ones.
  bool make_room(unsigned promised, Decisions& decisions);

  std::map<JobId, std::pair<Turn, Job>> jobs_;
  std::map<Turn, JobId> turns_;
  std::uint64_t next_turn_ = 0;
  std::map<JobId, Running> running_;
  std::map<std::string, Pause> pauses_;  ///< By lane.
};

}  // namespace clkiln::service

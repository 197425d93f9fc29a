// Compiling ahead of one application, for one model of device: which recording goes to a worker
// next. Workers hold the leases of their keys, so the application joins a compile as it would any
// other process's.
#pragma once

#include <map>

#include "core/service/caller.hpp"
#include "core/service/order_cursor.hpp"
#include "core/service/pool.hpp"

namespace clkiln::service {

/// The service's lock guards it.
class Guesses : public std::enable_shared_from_this<Guesses> {
 public:
  Guesses(Pool& pool, CallerPtr caller, os::ProcessId application, CompileAhead request,
          const store::Order& order);

  /// Ignores what concerns another process or device.
  void hear(const os::ProcessId& sender, const Progress& progress);
  /// Adds the jobs that there is room for. Returns false, having ended all, when no more is to
  /// come.
  bool advance();

  /// A remote may have those that are not here. Until `await_no_recordings`, more may come.
  [[nodiscard]] bool awaits_recordings() const { return awaits_recordings_; }
  /// Those that would be of use, the soonest first.
  [[nodiscard]] std::vector<base::Digest> lacking_recordings() const;
  /// For one that has been fetched. Gives what `advance` does.
  bool add_recording(const base::Digest& id);
  void await_no_recordings() { awaits_recordings_ = false; }

 private:
  using Program = OrderCursor::Program;
  class Guess;

  struct Candidate {
    base::Duration compile_time{};  ///< As it was recorded.
    bool has_entry = false;         ///< Then it is wanted only after an edit to a header.
  };
  /// What some compiles took, and what they took when they were recorded.
  struct Times {
    base::Duration spent{};
    base::Duration recorded{};
  };

  void consider(const Program* program);
  [[nodiscard]] bool has_entry(const base::Digest& key) const;
  [[nodiscard]] bool may_have_headers(const Program* program) const;
  [[nodiscard]] unsigned most_workers() const;
  [[nodiscard]] bool has_idle_core() const;
  [[nodiscard]] bool is_quicker_alone() const;
  [[nodiscard]] const Program* choose() const;
  [[nodiscard]] JobId job_of(const Program* program) const;
  void conclude(const Program* program, const Reply& reply);

  Pool& pool_;
  CallerPtr caller_;
  os::ProcessId application_;
  CompileAhead request_;
  OrderCursor cursor_;
  unsigned most_workers_ = most_workers();
  std::map<const Program*, Candidate> candidates_;
  std::map<const Program*, Candidate> under_way_;
  Times by_application_;
  Times by_workers_;
  base::Stopwatch idle_;
  bool awaits_recordings_ = false;
  bool is_over_ = false;
};

}  // namespace clkiln::service

// Where events go: the journal, the log, and a run's own journal.
#pragma once

#include <string>
#include <string_view>

#include "base/action.hpp"
#include "core/store/journal.hpp"
#include "os/file.hpp"
#include "settings/settings.hpp"

namespace clkiln::store {

/// `clkiln run` gives its processes one id in this variable.
inline constexpr const char* kRunVariable = "CLKILN_RUN";
/// For its gates and its report, it names a file in this one, which gets the run's records too.
inline constexpr const char* kRunJournalVariable = "CLKILN_RUN_JOURNAL";

/// For the service, which works for many runs.
struct Run {
  std::string id;
  std::string journal;  ///< Empty if it has none.
};

/// From kRunVariable, or else this process's own.
std::string run_id();

/// One line for people.
std::string log_text(const Event& event);

/// Writes one stamped line to where the `log` setting says. Keeps no file open. A log in JSON has
/// only builds and faults, so this writes nothing there.
void log_line(const settings::Settings& settings, std::string_view message) noexcept;
/// The same for a fault, in either format.
void log_fault(const settings::Settings& settings, std::string_view message) noexcept;

/// For what must not fail its caller: a failure, even for lack of memory, only goes to the log,
/// after `about`. Returns whether there was none.
bool log_failure(const settings::Settings& settings, std::string_view about,
                 base::Action action) noexcept;

/// Thread-safe.
class EventLog {
 public:
  /// With no `run`, the events are those of this process's.
  EventLog(const settings::Settings& settings, const Folder& folder, std::optional<Run> run = {})
      : settings_(settings),
        run_(std::move(run)),
        folder_(folder),
        journal_(folder, settings.max_size) {}

  /// Fills in the time and where it comes from, and the run unless it is set.
  void record(Event event) const noexcept;
  void remark(Remark::Kind kind, base::Duration saved = {},
              const base::Digest& key = {}) const noexcept;
  /// Work of the service's that has just ended. `run` is by default this log's.
  void note_work(Remark::Kind kind, std::string_view work, const base::Digest& key,
                 base::Duration took, const std::string& run = {}) const noexcept;
  void record_error(std::string_view message, const base::Digest& key = {},
                    ErrorKind kind = ErrorKind::kOther) const noexcept;
  /// As log_failure, but the failure is recorded as an error.
  bool record_failure(std::string_view about, const base::Digest& key, base::Action action,
                      ErrorKind kind = ErrorKind::kOther) const noexcept;

 private:
  [[nodiscard]] std::string run() const { return run_ ? run_->id : run_id(); }
  void add(const Remark& remark) const;
  /// Closed if that run has none.
  [[nodiscard]] os::File run_journal(const std::string& run) const;
  [[nodiscard]] std::string json_of(const Event& event) const;

  const settings::Settings& settings_;
  std::optional<Run> run_;
  Folder folder_;
  Journal journal_;
};

}  // namespace clkiln::store

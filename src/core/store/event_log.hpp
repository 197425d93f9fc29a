// Where events go: the journal, the log, and the lists of builds that a run may ask for.
#pragma once

#include <string>
#include <string_view>

#include "base/action.hpp"
#include "core/store/journal.hpp"
#include "settings/settings.hpp"

namespace clkiln::store {

/// `clkiln run` gives its processes one id in this variable.
inline constexpr const char* kRunVariable = "CLKILN_RUN";
/// `clkiln run --fail-on-miss` names a file in this variable, which gets a line for each miss.
inline constexpr const char* kMissListVariable = "CLKILN_MISS_LIST";
/// The same for `--fail-on-bypass`.
inline constexpr const char* kBypassListVariable = "CLKILN_BYPASS_LIST";

/// From kRunVariable, or else this process's own.
std::string run_id();

/// Writes one stamped line to where the `log` setting says. Keeps no file open.
void log_line(const settings::Settings& settings, std::string_view message) noexcept;

/// For what must not fail its caller: a failure, even for lack of memory, only goes to the log,
/// after `about`. Returns whether there was none.
bool log_failure(const settings::Settings& settings, std::string_view about,
                 base::Action action) noexcept;

/// Thread-safe.
class EventLog {
 public:
  /// With no `run`, the events are those of this process's.
  EventLog(const settings::Settings& settings, const Folder& folder, std::string run = {})
      : settings_(settings), run_(std::move(run)), journal_(folder, settings.max_size) {}

  /// Fills in the time and the application, and the run unless it is set.
  void record(Event event) const noexcept;
  void remark(Remark::Kind kind, base::Duration saved = {},
              const base::Digest& key = {}) const noexcept;
  void record_error(std::string_view message, const base::Digest& key = {},
                    ErrorKind kind = ErrorKind::kOther) const noexcept;
  /// As log_failure, but the failure is recorded as an error.
  bool record_failure(std::string_view about, const base::Digest& key, base::Action action,
                      ErrorKind kind = ErrorKind::kOther) const noexcept;

 private:
  [[nodiscard]] std::string run() const { return run_.empty() ? run_id() : run_; }

  const settings::Settings& settings_;
  std::string run_;
  Journal journal_;
};

}  // namespace clkiln::store

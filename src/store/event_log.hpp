// Where events go: the journal, the log, and the lists of builds that a run may ask for.
#pragma once

#include <string>
#include <string_view>

#include "settings/settings.hpp"
#include "store/journal.hpp"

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

/// Thread-safe.
class EventLog {
 public:
  EventLog(const settings::Settings& settings, const Folder& folder)
      : settings_(settings), journal_(folder, settings.max_size) {}

  /// Fills in the time and the application, and the run unless it is set.
  void record(Event event) const noexcept;
  void remark(Remark::Kind kind, base::Duration saved = {},
              const base::Digest& key = {}) const noexcept;
  void record_error(std::string_view message, const base::Digest& key = {},
                    ErrorKind kind = ErrorKind::kOther) const noexcept;

 private:
  const settings::Settings& settings_;
  Journal journal_;
};

}  // namespace clkiln::store

#include "core/store/event_log.hpp"

#include <optional>

#include "base/once.hpp"
#include "base/text.hpp"
#include "core/store/miss.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "settings/values.hpp"

namespace clkiln::store {
namespace {

std::string log_text(const Event& event) {
  std::string line(name_of(event.outcome));
  if (event.tier != Tier::kNone) line += base::concat(" in ", name_of(event.tier));
  if (event.key.digest != base::Digest{})
    line += " " + base::to_hex(event.key.digest).substr(0, 12);
  const std::string& name = event.kernels.empty() ? event.program : event.kernels;
  if (!name.empty()) line += base::concat(" [", name, "]");
  if (!event.device_name.empty()) line += " on " + event.device_name;
  if (event.elapsed.count() != 0) line += ", took " + settings::rounded_duration(event.elapsed);
  if (event.compile_time.count() != 0) {
    line += ", compile time " + settings::rounded_duration(event.compile_time);
  }
  for (const std::string* note : {&event.reason, &event.detail}) {
    if (!note->empty()) line += ": " + *note;
  }
  return line;
}

/// A failed build does not count: no cache could have held it.
void note_in_list(const Event& event) {
  const bool missed = event.outcome == Outcome::kMiss && event.reason != id_of(MissReason::kFailed);
  if (!missed && event.outcome != Outcome::kBypass) return;
  const auto path = os::get_variable(missed ? kMissListVariable : kBypassListVariable);
  if (!path || !os::file_info(*path)) return;
  os::File::open(*path, os::File::Access::kAppend).write(base::printable(log_text(event)) + "\n");
}

std::optional<std::string> problem_of(std::string_view about, base::Action action) {
  try {
    action();
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return "out of memory";  // Short enough to need none.
  } catch (const std::exception& error) {
    return base::concat(about, error.what());
  }
}

}  // namespace

std::string run_id() {
  if (auto id = os::get_variable(kRunVariable); id && !id->empty()) return *id;
  return base::made_once([] { return os::unique_id(); });
}

void log_line(const settings::Settings& settings, std::string_view message) noexcept {
  if (settings.log.empty()) return;
  try {
    const std::string line =
        base::concat(base::timestamp(base::now()), " clkiln[", std::to_string(os::this_pid()),
                     "]: ", base::printable(message), "\n");
    if (settings.log == "stderr") return os::write_to_stderr(line);
    os::create_with_folders(settings.log, os::File::Access::kAppend).write(line);
  } catch (const std::exception&) {
    // A log that cannot be written has nowhere to say so.
  }
}

bool log_failure(const settings::Settings& settings, std::string_view about,
                 base::Action action) noexcept {
  const std::optional<std::string> problem = problem_of(about, action);
  if (problem) log_line(settings, *problem);
  return !problem;
}

bool EventLog::record_failure(std::string_view about, const base::Digest& key, base::Action action,
                              ErrorKind kind) const noexcept {
  const std::optional<std::string> problem = problem_of(about, action);
  if (problem) record_error(*problem, key, kind);
  return !problem;
}

void EventLog::record(Event event) const noexcept {
  log_failure(settings_, "", [&] {
    event.time = base::now();
    event.application = os::program_name();
    if (event.run.empty()) event.run = run();
    if (!settings_.log.empty()) log_line(settings_, log_text(event));
    note_in_list(event);
    journal_.append(event);
  });
}

void EventLog::remark(Remark::Kind kind, base::Duration saved,
                      const base::Digest& key) const noexcept {
  log_failure(settings_, "", [&] {
    journal_.remark({kind, saved, base::now(), run(), os::program_name(), 0, key});
  });
}

void EventLog::record_error(std::string_view message, const base::Digest& key,
                            ErrorKind kind) const noexcept {
  log_failure(settings_, message, [&] {
    record(
        {.outcome = Outcome::kError, .key = {key}, .detail = std::string(message), .error = kind});
  });
}

}  // namespace clkiln::store

#include "core/store/event_log.hpp"

#include <optional>

#include "base/once.hpp"
#include "base/text.hpp"
#include "core/store/explain/build_json.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "settings/values.hpp"

namespace clkiln::store {
namespace {

Event with_its_source(Event event) {
  event.time = base::now();
  event.application = application_name();
  event.host = base::made_once([] { return os::host_name(); });
  event.process = os::this_pid();
  event.origin = this_origin();
  return event;
}

// A log that cannot be written has nowhere to say so.
void write_to_log(const settings::Settings& settings, const auto& make_line) noexcept {
  try {
    if (settings.log.empty()) return;
    if (settings.log == "stderr") return os::write_to_stderr(make_line() + "\n");
    os::create_with_folders(settings.log, os::File::Access::kAppend).write(make_line() + "\n");
  } catch (const std::exception&) {
    return;
  }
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

void log_line(const settings::Settings& settings, std::string_view message) noexcept {
  if (settings.log_format != settings::LogFormat::kText) return;
  write_to_log(settings, [&] {
    return base::concat(base::timestamp(base::now()), " clkiln[", std::to_string(os::this_pid()),
                        "]: ", base::printable(message));
  });
}

void log_fault(const settings::Settings& settings, std::string_view message) noexcept {
  if (settings.log_format == settings::LogFormat::kText) return log_line(settings, message);
  write_to_log(settings, [&] {
    return explain::build_json(with_its_source({.run = run_id(), .outcome = Outcome::kError}),
                               {"error", {std::string(message)}});
  });
}

bool log_failure(const settings::Settings& settings, std::string_view about,
                 base::Action action) noexcept {
  const std::optional<std::string> problem = problem_of(about, action);
  if (problem) log_fault(settings, *problem);
  return !problem;
}

bool EventLog::record_failure(std::string_view about, const base::Digest& key, base::Action action,
                              ErrorKind kind) const noexcept {
  const std::optional<std::string> problem = problem_of(about, action);
  if (problem) record_error(*problem, key, kind);
  return !problem;
}

os::File EventLog::run_journal(const std::string& run) const {
  const std::string path =
      run_ ? run_->journal : os::get_variable(kRunJournalVariable).value_or("");
  if (path.empty() || run != this->run() || !os::file_info(path)) return {};
  return os::File::open(path, os::File::Access::kAppend);
}

// Only a miss needs the builds before it, and it reads no more of them than it can afford.
std::string EventLog::json_of(const Event& event) const {
  constexpr std::uint64_t kBytesOfHistory = 512 << 10;
  const Disk disk(folder_, settings_.max_size);
  Records records =
      event.outcome == Outcome::kMiss ? journal_.latest_records(kBytesOfHistory) : Records();
  records.events.push_back(event);
  explain::History history(disk, std::move(records));
  return build_json(event, explain_event(history.events().back(), history));
}

void EventLog::record(Event event) const noexcept {
  constexpr std::uint64_t kRoomForFields = std::uint64_t{64} << 20;
  log_failure(settings_, "", [&] {
    event = with_its_source(std::move(event));
    event.was_recorded = settings_.record;
    if (event.run.empty()) event.run = run();
    if (settings_.log_format == settings::LogFormat::kJson) {
      write_to_log(settings_, [&] { return json_of(event); });
    } else if (!settings_.log.empty()) {
      log_line(settings_, log_text(event));
    }
    log_failure(settings_, "", [&] { journal_.append(event); });
    const os::File own = run_journal(event.run);
    if (own && own.info().size > kRoomForFields) event.key.fields.clear();
    if (own) own.write(encode_event(event));
  });
}

void EventLog::add(const Remark& remark) const {
  if (const os::File own = run_journal(remark.run)) own.write(encode_remark(remark));
  journal_.remark(remark);
}

void EventLog::remark(Remark::Kind kind, base::Duration saved,
                      const base::Digest& key) const noexcept {
  log_failure(settings_, "", [&] {
    add({kind, saved, base::now(), run(), application_name(), 0, key});
  });
}

void EventLog::note_work(Remark::Kind kind, std::string_view work, const base::Digest& key,
                         base::Duration took, const std::string& run) const noexcept {
  log_failure(settings_, "", [&] {
    add({kind,
         {},
         base::now(),
         run.empty() ? this->run() : run,
         "",
         0,
         key,
         std::string(work),
         took});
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

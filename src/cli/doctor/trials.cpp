#include "cli/doctor/trials.hpp"

#include <algorithm>

#include "core/store/explain/explanation.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

/// Says why the second of two builds was no hit.
Check failed_hit(const char* topic, const std::string& name, const std::string& advice,
                 explain::History& history) {
  const std::vector<store::Event>& events = history.events();
  if (events.empty()) {
    return fault(
        topic, name + ": clkiln did not see the test build",
        os::kHasShim ? "try clkiln run --via shim" : "see what is said above about the loader");
  }
  const auto error = std::ranges::find(events, store::Outcome::kError, &store::Event::outcome);
  const explain::Explanation explanation =
      explain_event(error != events.end() ? *error : events.back(), history);
  if (explanation.cause == "evicted") {
    return fault(topic, name + ": the test program was compiled, but not stored", advice);
  }
  return fault(
      topic,
      base::concat(name, ": building the test program again gave no hit: ",
                   base::join(explanation.findings, "; ")),
      explanation.advice.empty() || explanation.advises_doctor ? advice : explanation.advice);
}

}  // namespace

Trials::Trials(const settings::Settings& settings, const base::Path& scratch)
    : report_path_(scratch / "report"), settings_(settings::default_settings()) {
  constexpr std::chrono::seconds kPatience{30};
  settings_.dir = scratch / "cache";
  settings_.helper = settings.helper;
  settings_.machine_code = settings.machine_code;
  settings_.helper_timeout = std::min<base::Duration>(settings.helper_timeout, kPatience);
}

Json Trials::run_cached(const std::vector<std::string>& arguments) const {
  return run_behind({os::program_path().string(), "run", "--wait", "--"}, arguments);
}

Json Trials::run_behind(std::vector<std::string> words,
                        const std::vector<std::string>& arguments) const {
  words.insert(words.end(), {os::program_path().string(), "trial", report_path_.string()});
  words.insert(words.end(), arguments.begin(), arguments.end());
  os::Environment environment = settings::to_environment(settings_);
  environment.merge(os::current_environment());
  os::remove_file(report_path_);

  const std::optional<os::Exit> exit =
      os::Child({std::move(words), std::move(environment)}).wait(settings_.helper_timeout);
  if (!exit)
    return {{"error", "the driver hangs: no answer in " +
                          settings::duration_to_text(settings_.helper_timeout)}};
  const std::optional<std::string> text = os::read_file(report_path_, 1 << 20);
  if (!text || exit->kind != os::Exit::Kind::kExited)
    return {{"error", "the driver crashed: its process " + exit->in_words()}};
  return Json::parse(*text);
}

void Trials::empty_cache() const {
  os::remove_tree(settings_.dir);
}

Check Trials::outcome(const char* topic, const std::string& name, const std::string& advice) const {
  const store::Disk cache{store::Folder(settings_.dir, false), 0};
  explain::History history(cache, store::Journal(cache.folder()).records());
  std::vector<store::Event> builds = history.events();
  std::erase_if(builds, [](const auto& event) { return event.outcome == store::Outcome::kError; });
  if (builds.size() != 2 || builds[1].outcome != store::Outcome::kHit)
    return failed_hit(topic, name, advice, history);
  return passed(topic,
                base::concat(name, ": a test program was a miss in ",
                             settings::rounded_duration(builds[0].elapsed), ", then a hit in ",
                             settings::rounded_duration(builds[1].elapsed)));
}

}  // namespace clkiln::cli

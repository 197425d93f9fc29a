#include <algorithm>
#include <set>

#include "base/path.hpp"
#include "base/text.hpp"
#include "cli/doctor/checkup.hpp"
#include "cli/explain/explanation.hpp"
#include "cli/json.hpp"
#include "opencl/cl/loader_search.hpp"
#include "opencl/drivers/quirks.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "settings/advice.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

using base::concat;

constexpr const char* kDriverAdvice = settings::kHowToMendDriver.data();

enum class Way { kRun, kLibrary };

/// Runs the hidden `trial` command, with a scratch cache and none of the user's remotes.
class Trials {
 public:
  Trials(const settings::Settings& settings, const base::Path& scratch)
      : report_path_(scratch / "report"), settings_(settings::default_settings()) {
    settings_.dir = scratch / "cache";
    settings_.helper = settings.helper;
    settings_.machine_code = settings.machine_code;
    settings_.helper_timeout = std::min<base::Duration>(settings.helper_timeout, kPatience);
  }

  /// A report with an "error" says what the driver did instead.
  [[nodiscard]] Json survey() const { return run({"trial", report_path_.string()}); }

  /// The same, for a build under `clkiln run`, or as the library makes it.
  [[nodiscard]] Json build(std::size_t device, Way way) const {
    if (way == Way::kLibrary) {
      return run({"trial", "--library", report_path_.string(), std::to_string(device)});
    }
    return run({"run", "--wait", "--", os::program_path().string(), "trial", report_path_.string(),
                std::to_string(device)});
  }

  [[nodiscard]] store::Disk cache() const { return {store::Folder(settings_.dir, false), 0}; }
  void empty_cache() const { os::remove_tree(settings_.dir); }

 private:
  static constexpr std::chrono::seconds kPatience{30};

  [[nodiscard]] Json run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), os::program_path().string());
    os::Environment environment = settings::to_environment(settings_);
    environment.merge(os::current_environment());
    os::remove_file(report_path_);

    const std::optional<os::Exit> exit =
        os::Child({std::move(arguments), std::move(environment)}).wait(settings_.helper_timeout);
    if (!exit)
      return {{"error", "the driver hangs: no answer in " +
                            settings::duration_to_text(settings_.helper_timeout)}};
    const std::optional<std::string> text = os::read_file(report_path_, 1 << 20);
    if (!text || exit->kind != os::Exit::Kind::kExited)
      return {{"error", "the driver crashed: its process " + exit->in_words()}};
    return Json::parse(*text);
  }

  base::Path report_path_;
  settings::Settings settings_;
};

void check_driver_cache(const cl::Quirks& quirks, Checks& checks) {
  if (quirks.code_cache.empty() || !os::kDriversAreAudited) return;
  const base::Path path = cl::own_cache_folder(quirks);
  const std::string subject = concat(quirks.name, "'s own cache, ", path, ", ");
  const std::string fix = concat("set ", quirks.cache_variable, " to a folder that ");
  base::Path existing = path;
  for (std::error_code ignored; !exists(existing, ignored) && existing.has_relative_path();)
    existing = existing.parent_path();
  const auto info = os::file_info(existing);
  if (!info || info->type != os::FileInfo::Type::kFolder || !os::can_write(existing)) {
    checks.push_back(fault("driver", subject + "is not writable", fix + "you can write to"));
  } else if (!os::can_hold_code(existing)) {
    checks.push_back(fault("driver",
                           subject + "is mounted noexec, so the driver cannot run what it compiles",
                           fix + "is not mounted noexec"));
  } else {
    checks.push_back(passed("driver", subject + "is writable, and code in it may run"));
  }
}

/// Says why the second of two builds was no hit.
Check failed_hit(const std::string& name, History& history) {
  const std::vector<store::Event>& events = history.events();
  if (events.empty()) {
    return fault(
        "device", name + ": clkiln did not see the test build",
        os::kHasShim ? "try clkiln run --via shim" : "see what is said above about the loader");
  }
  const auto error = std::ranges::find(events, store::Outcome::kError, &store::Event::outcome);
  const Explanation explanation =
      explain_event(error != events.end() ? *error : events.back(), history);
  if (explanation.cause == "evicted") {
    return fault("device", name + ": the test program was compiled, but not stored", kDriverAdvice);
  }
  return fault("device",
               concat(name, ": building the test program again gave no hit: ",
                      base::join(explanation.findings, "; ")),
               explanation.advice.empty() || explanation.advises_doctor ? kDriverAdvice
                                                                        : explanation.advice);
}

/// Adds the variables that are read in the builds to `variables`.
Check check_device(const Trials& trials, std::size_t index, const std::string& name, Way way,
                   std::set<std::string>& variables) {
  trials.empty_cache();  // A twin's entry would turn this device's miss into a hit.
  std::set<Json> results;
  for (const char* build : {"first", "second"}) {
    const auto failed = [&](const std::string& why) {
      return fault("device", concat(name, ": in the ", build, " build, ", why), kDriverAdvice);
    };
    const Json report = trials.build(index, way);
    if (report.contains("error")) return failed(report.at("error").get<std::string>());
    variables.merge(report.at("variables").get<std::set<std::string>>());
    results.insert(report.at("result"));
    if (results.size() > 1) return failed("the test kernel gave another result than in the first");
  }
  const store::Disk cache = trials.cache();
  History history(cache);
  std::vector<store::Event> builds = history.events();
  std::erase_if(builds, [](const auto& event) { return event.outcome == store::Outcome::kError; });
  if (builds.size() != 2 || builds[1].outcome != store::Outcome::kHit)
    return failed_hit(name, history);
  return passed("device", concat(name, ": a test program was a miss in ",
                                 settings::rounded_duration(builds[0].elapsed), ", then a hit in ",
                                 settings::rounded_duration(builds[1].elapsed)));
}

}  // namespace

Checks check_devices(const settings::Settings& settings, const base::Path& scratch) {
  const Trials trials(settings, scratch);
  const Json survey = trials.survey();
  if (survey.contains("error"))
    return {fault("device", "no device can be listed: " + survey.at("error").get<std::string>(),
                  kDriverAdvice)};
  Checks checks;
  const auto platforms = survey.at("platforms").get<std::set<std::string>>();
  for (const std::string& platform : platforms) {
    check_driver_cache(cl::quirks_of(platform), checks);
  }
  const Json& devices = survey.at("devices");
  if (devices.empty()) {
    checks.push_back(fault("device", "the loader finds no OpenCL device",
                           std::string(settings::kHowToGetDriver)));
  }
  const bool can_run =
      os::kHasShim || cl::takes_layers(cl::find_loader(os::kLoaderNames.front(), {}));
  std::set<std::string> variables;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const std::string name = concat(devices[i].at("name").get<std::string>(), ", driver ",
                                    devices[i].at("driver").get<std::string>());
    if (devices[i].contains("files")) {
      checks.push_back(noted(
          "driver", concat(name, " is told from others by: ",
                           base::join(devices[i]["files"].get<std::vector<std::string>>(), ", "))));
    }
    if (devices[i].at("compiles") != true) {
      checks.push_back(noted("device", name + ": it has no compiler, so nothing to cache"));
      continue;
    }
    if (can_run) checks.push_back(check_device(trials, i, name, Way::kRun, variables));
    // Where no shim makes up for the loader, the library may work though the layer does not.
    if (!os::kHasShim && (!can_run || checks.back().status == Check::Status::kFault)) {
      checks.push_back(
          check_device(trials, i, name + ", in the library", Way::kLibrary, variables));
    }
  }
  for (const std::string& name : variables) {
    // The loader starts every driver, so any of them may be the one that reads it.
    const bool is_known = std::ranges::any_of(platforms, [&](const std::string& platform) {
      const cl::Quirks& quirks = cl::quirks_of(platform);
      return cl::changes_code(quirks, name) || cl::is_harmless(quirks, name);
    });
    if (is_known || !os::get_variable(name)) continue;  // A driver may set one for itself.
    checks.push_back(noted(
        "driver", base::printable(name) + " is set and a driver reads it, but it is not in the key",
        "if it changes compiled code, give each of its values a namespace"));
  }
  return checks;
}

}  // namespace clkiln::cli

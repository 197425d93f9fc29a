#include <algorithm>
#include <set>

#include "base/path.hpp"
#include "base/text.hpp"
#include "cli/doctor/checkup.hpp"
#include "cli/doctor/trials.hpp"
#include "opencl/cl/loader_search.hpp"
#include "opencl/drivers/quirks.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "settings/advice.hpp"

namespace clkiln::cli {
namespace {

using base::concat;

constexpr const char* kDriverAdvice = settings::kHowToMendDriver.data();

enum class Way { kRun, kLibrary };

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

/// Adds the variables that are read in the builds to `variables`.
Check check_device(const Trials& trials, std::size_t index, const std::string& name, Way way,
                   std::set<std::string>& variables) {
  trials.empty_cache();  // A twin's entry would turn this device's miss into a hit.
  std::set<Json> results;
  for (const char* build : {"first", "second"}) {
    const auto failed = [&](const std::string& why) {
      return fault("device", concat(name, ": in the ", build, " build, ", why), kDriverAdvice);
    };
    const Json report = way == Way::kLibrary ? trials.run({"--library", std::to_string(index)})
                                             : trials.run_cached({std::to_string(index)});
    if (report.contains("error")) return failed(report.at("error").get<std::string>());
    variables.merge(report.at("variables").get<std::set<std::string>>());
    results.insert(report.at("result"));
    if (results.size() > 1) return failed("the test kernel gave another result than in the first");
  }
  return trials.outcome("device", name, kDriverAdvice);
}

}  // namespace

Checks check_devices(const settings::Settings& settings, const base::Path& scratch,
                     Check::Status if_absent) {
  const Trials trials(settings, scratch);
  const Json survey = trials.run({});
  if (survey.contains("error")) {
    const bool has_loader = !cl::find_loader(os::kLoaderNames.front(), {}).empty();
    return {{has_loader ? Check::Status::kFault : if_absent, "device",
             "no device can be listed: " + survey.at("error").get<std::string>(), kDriverAdvice}};
  }
  Checks checks;
  const auto platforms = survey.at("platforms").get<std::set<std::string>>();
  for (const std::string& platform : platforms) {
    check_driver_cache(cl::quirks_of(platform), checks);
  }
  const Json& devices = survey.at("devices");
  if (devices.empty()) {
    checks.push_back({if_absent, "device", "the loader finds no OpenCL device",
                      std::string(settings::kHowToGetDriver)});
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

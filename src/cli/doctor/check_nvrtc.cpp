#include "cli/doctor/trials.hpp"

namespace clkiln::cli {
namespace {

Check check_one_nvrtc(const Trials& trials, const std::string& path) {
  const std::string advice = "install this NVRTC again, or set nvrtc to false";
  trials.empty_cache();
  for (int build = 0; build < 2; ++build) {
    const Json report = trials.run_cached({"--with-nvrtc", path});
    if (report.contains("error"))
      return fault("nvrtc", base::concat(path, ": ", report.at("error").get<std::string>()),
                   advice);
  }
  return trials.outcome("nvrtc", path, advice);
}

}  // namespace

Checks check_nvrtc(const settings::Settings& settings, const std::vector<base::Path>& libraries,
                   const base::Path& scratch) {
  const Trials trials(settings, scratch);
  Checks checks;
  for (const base::Path& path : libraries) checks.push_back(check_one_nvrtc(trials, path.string()));
  return checks;
}

}  // namespace clkiln::cli

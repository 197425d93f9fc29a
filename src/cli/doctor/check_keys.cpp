#include "cli/doctor/checkup.hpp"

#include "core/remote/fleet.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "settings/advice.hpp"

namespace clkiln::cli {

Checks check_keys(const settings::Settings& settings) {
  const remote::Trust trust(settings);
  Checks checks;
  for (const base::Error& problem : trust.problems()) {
    checks.push_back(fault_from("keys", problem, "make the file readable"));
  }
  if (os::kHasHelper && !settings.remote.empty() && !trust.reads()) {
    checks.push_back(fault_from("keys", remote::no_trust_problem(), ""));
  }
  const auto secret = trust.signs() ? os::file_info(settings.signing_key) : std::nullopt;
  if (secret && secret->anyone_reads) {
    checks.push_back(fault("keys", base::concat("anybody can read ", settings.signing_key),
                           std::string(settings::kHowToMakePrivate)));
  }
  if (!checks.empty() || !trust.reads()) return checks;
  const char* sends = trust.uploads() ? "uploads unsigned entries" : "uploads nothing";
  return {passed(
      "keys",
      base::concat("this host ", trust.signs() ? "signs what it compiles" : sends, ", and uses ",
                   settings.trust_remote ? "entries whether or not they are signed"
                                         : "signed entries only"))};
}

}  // namespace clkiln::cli

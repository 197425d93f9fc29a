#include "core/service/client/launch.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "core/store/event_log.hpp"
#include "os/file.hpp"
#include "os/module.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"
#include "settings/url.hpp"

namespace clkiln::service {

base::Path find_helper(const settings::Settings& settings) {
  if (!os::kHasHelper || os::is_set_uid()) return {};
  if (!settings.helper.empty()) return os::can_execute(settings.helper) ? settings.helper : "";
  static const char kMarker = 0;
  const base::Path folder = base::parent_of(os::real_path(os::library_holding(&kMarker)));
  // From the library, from the layer one folder further down, and from a program beside it. The
  // build tree has the plain layout whatever the installation's is.
  for (const char* way :
       {CLKILN_LIB_TO_BIN, ("../" CLKILN_LIB_TO_BIN), "../bin", "../../bin", "."}) {
    const base::Path path = folder / way / "clkiln";
    if (os::can_execute(path)) return os::real_path(path);
  }
  const std::string folders = os::get_variable("PATH").value_or("");
  for (const std::string_view each : base::split(folders, os::kListSeparator)) {
    // A relative one would run whatever lies where the application happens to work.
    base::Path path = base::Path(each) / "clkiln";
    if (path.is_absolute() && os::can_execute(path)) return path;
  }
  return {};
}

base::Error lack_of_helper(std::string_view what, const std::string& advice) {
  return base::Error(base::concat(what, " is not available on ", os::kSystemName), advice);
}

base::Error lack_of_remotes() {
  return lack_of_helper("remote", "unset it, and share entries with clkiln export and import");
}

bool is_in_every_setup(std::string_view variable) {
  constexpr auto kNames = std::to_array<std::string_view>({"LD_LIBRARY_PATH",
                                                           "PATH",
                                                           "HOME",
                                                           "XDG_CACHE_HOME",
                                                           "TMPDIR",
                                                           "CLKILN_MAX_SIZE",
                                                           "CLKILN_MODE",
                                                           "CLKILN_LOG",
                                                           "CLKILN_LOG_FORMAT",
                                                           "CLKILN_MACHINE_CODE",
                                                           "CLKILN_HELPER_TIMEOUT",
                                                           "CLKILN_MAX_WORKERS",
                                                           "CLKILN_CAPTURE_DELAY",
                                                           "CLKILN_RECORD",
                                                           "CLKILN_SHARE_RECORDINGS",
                                                           "CLKILN_REMOTE",
                                                           "CLKILN_SIGNING_KEY",
                                                           "CLKILN_TRUST_REMOTE",
                                                           "AWS_ENDPOINT_URL",
                                                           "AWS_ENDPOINT_URL_S3",
                                                           "AWS_REGION",
                                                           "AWS_DEFAULT_REGION",
                                                           "CURL_CA_BUNDLE",
                                                           "SSL_CERT_FILE"});
  return std::ranges::count(kNames, variable) > 0;
}

store::Setup make_setup(const settings::Settings& settings, std::string front,
                        os::Environment variables) {
  os::Environment common = settings::to_environment(settings);
  common.merge(os::variables_where(is_in_every_setup));
  for (const auto& [name, value] : common) {
    if (!is_in_every_setup(name)) continue;
    const bool is_url = name == "CLKILN_REMOTE" || name.starts_with("AWS_ENDPOINT_URL");
    variables[name] = is_url ? settings::hide_credentials(value) : value;
  }
  return {std::move(front), std::move(variables)};
}

}  // namespace clkiln::service

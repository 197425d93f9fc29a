// Waiting for the service, as the commands do.
#pragma once

#include "base/text.hpp"
#include "cli/output.hpp"
#include "core/service/client/finish.hpp"
#include "os/system.hpp"

namespace clkiln::cli {

/// For the tasks of `run`, or with none, of every run. After a few seconds it says once that it
/// waits, in a line that `way_out` ends. Throws base::Error.
inline service::Shortfall finish_pending_work(const settings::Settings& settings,
                                              std::optional<std::string> run = {},
                                              const std::string& way_out = {}) {
  if (!os::kHasHelper) return {};
  return service::finish(os::program_path(), settings, {std::move(run)}, [&] {
    say(base::concat(service::kWaitNotice, way_out.empty() ? "" : "; ", way_out));
  });
}

}  // namespace clkiln::cli

// The entry to everything that clkiln does in a process of its own.
#include "cli/commands.hpp"
#include "cli/pending_work.hpp"
#include "cli/run/interception.hpp"
#include "core/service/service.hpp"
#include "nvrtc/recording.hpp"
#include "nvrtc/worker/compiler.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/worker/compiler.hpp"
#include "os/foreground.hpp"

namespace clkiln::cli {
namespace {

bool is_front_variable(std::string_view front, std::string_view name) {
  return front == opencl::kFront && opencl::is_front_variable(name);
}

std::unique_ptr<service::Compiler> make_compiler(std::string_view front,
                                                 const settings::Settings& settings,
                                                 const base::Path& scratch) {
  if (front == opencl::kFront) return worker::make_opencl_compiler(settings, scratch);
  if constexpr (kHasNvrtcFront) {
    if (front == nvrtc::kFront) return nvrtc::make_compiler(settings, scratch);
  }
  throw base::Error(base::concat("this release has no front for \"", front, "\""));
}

int act_as_helper(const Invocation& invocation) {
  const settings::Settings& settings = invocation.settings.values;
  const std::vector<std::string>& words = invocation.operands;
  const std::string& role = words.front();
  os::forbid_core_dumps();  // A worker's would land in the application's working folder.
  if (role == "finish") {   // At the end of a run that the Python module has begun.
    if (writes_entries(settings.mode) && !os::is_on_plain_terminal())
      finish_pending_work(settings, store::run_id());
    return kSuccess;
  }
  const os::OrphanKeeper orphans;
  if (role == "serve" && words.size() == 2) {
    service::serve(settings, words[1], os::Socket::inherited(), is_front_variable);
  } else if (role == "worker" && words.size() == 2) {
    service::watch_compiler_process(settings, words[1]);
  } else if (role == "compiler" && words.size() == 3) {
    service::serve_requests(settings, [&] { return make_compiler(words[1], settings, words[2]); });
  } else {
    throw UsageError("the helper has no role \"" + role + "\"");
  }
  return kSuccess;
}

}  // namespace

Command helper_command() {
  return {.name = "helper",
          .operands = {"ROLE", 1, 3},
          .run = act_as_helper,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli

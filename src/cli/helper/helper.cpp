// The entry to everything that clkiln does in a process of its own.
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/helper/capture.hpp"
#include "cli/helper/machine_code.hpp"
#include "cli/helper/supervisor.hpp"
#include "cli/helper/worker.hpp"
#include "remote/fetch_server.hpp"

namespace clkiln::cli {
namespace {

/// Returns false to leave the task in the queue.
bool do_chore(engine::Tiers& tiers, const store::Task& task) {
  switch (task.id.chore) {
    case store::Chore::kCapture:
      return capture_task(tiers, task);
    case store::Chore::kMachineCode:
      return machine_code_task(tiers, task);
    default:
      return false;
  }
}

int work_on_task(const base::Settings& settings, const std::string& name) {
  const std::optional<store::TaskId> id = store::task_id_from(name);
  if (!id) throw UsageError("\"" + name + "\" is not a task");
  base::lower_priority();
  engine::Tiers tiers(settings, 0);
  try {
    const std::optional<store::Task> task = tiers.queue().read(*id);
    return !task || do_chore(tiers, *task) ? kSuccess : kTryLater;
  } catch (const std::exception& error) {
    tiers.record_error(base::concat(name_of(id->chore), ": ", error.what()), id->key);
    return kSuccess;  // It would fail the same way again.
  }
}

int act_as_helper(const Invocation& invocation) {
  const base::Settings& settings = invocation.settings.values;
  const std::string& role = invocation.operands.front();
  const std::string& subject = invocation.operands.back();
  base::forbid_core_dumps();  // A worker's would land in the application's working folder.
  if (role == "work") return work_on_task(settings, subject);
  if (role == "check") return check_code_in(subject);
  if (role == "compile") return keep_compiler(settings);
  if (role == "compiler") return serve_orders(settings, subject);
  if (role != "serve" && role != "remote")
    throw UsageError("the helper has no role \"" + role + "\"");
  base::set_working_folder("/");  // The application's may have to be unmounted.
  if (role == "serve") serve_queue(settings);
  if (role == "remote") remote::serve_fetches(settings, base::Socket::inherited());
  return kSuccess;
}

}  // namespace

Command helper_command() {
  return {.name = "helper",
          .operands = {"ROLE", 1, 2},
          .run = act_as_helper,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli

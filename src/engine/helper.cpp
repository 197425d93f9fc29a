#include "engine/helper.hpp"

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "base/install.hpp"
#include "base/lock.hpp"
#include "base/once.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "cl/quirks.hpp"

namespace clkiln::engine {
namespace {

/// With OPENCL_LAYERS as it was before the loader cut it.
base::Environment whole_environment() {
  base::Environment variables = base::current_environment();
  const auto cut = variables.find("OPENCL_LAYERS");
  const auto whole = variables.find(kLayerListVariable);
  if (cut != variables.end() && whole != variables.end() &&
      whole->second.starts_with(cut->second + ":")) {
    cut->second = whole->second;
  }
  return variables;
}

}  // namespace

std::string run_id() {
  if (auto id = base::get_variable(kRunVariable); id && !id->empty()) return *id;
  return base::made_once([] { return base::unique_id(); });
}

std::string find_helper(const base::Settings& settings) {
  if (base::is_set_uid()) return {};
  if (settings.helper.empty()) return base::installed_command();
  return base::can_execute(settings.helper) ? settings.helper : "";
}

base::Launch helper_launch(const std::string& helper, const base::Settings& settings,
                           const std::vector<std::string>& arguments) {
  base::Launch launch{{helper, "helper"}, base::to_environment(settings)};
  launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
  launch.environment[kHelperVariable] = "1";
  launch.environment[kRunVariable] = run_id();
  launch.environment.merge(whole_environment());
  return launch;
}

bool travels_with_task(std::string_view variable) {
  return cl::is_driver_variable(variable) ||
         cl::is_listed(
             {"OCL_ICD_*", "OPENCL_LAYERS", "OPENCL_LAYER_PATH", "OPENCL_VENDOR_PATH",
              kLayerListVariable, "LD_LIBRARY_PATH", "PATH", "HOME", "XDG_CACHE_HOME", "TMPDIR",
              "CLKILN_MAX_SIZE", "CLKILN_MODE", "CLKILN_LOG", "CLKILN_MACHINE_CODE"},
             variable) ||
         cl::is_listed(
             {"CLKILN_REMOTE", "CLKILN_SIGNING_KEY", "CLKILN_TRUST_REMOTE", "AWS_ENDPOINT_URL*",
              "AWS_REGION", "AWS_DEFAULT_REGION", "CURL_CA_BUNDLE", "SSL_CERT_FILE"},
             variable);
}

store::Task make_task(const store::TaskId& id, const base::Settings& settings) {
  const base::Time now = base::now();
  store::Task task{id, run_id(), base::this_process(), now, now, base::to_environment(settings)};
  task.environment["CLKILN_REMOTE"] = base::hide_credentials(settings.remote);
  task.environment.merge(whole_environment());
  std::erase_if(task.environment, [](const auto& item) { return !travels_with_task(item.first); });
  return task;
}

std::string server_lock_path(const store::Folder& folder, const base::Settings& settings) {
  // A task's worker knows its owner's remotes, but not their credentials.
  const std::string remotes = base::hide_credentials(settings.remote);
  const std::uint64_t audience = base::checksum(remotes + (remotes == settings.remote ? "" : "+"));
  return folder.lock_path(
      base::concat("server-", base::this_process().place, "-", std::to_string(audience)));
}

void wake_helper(const std::string& helper, const base::Settings& settings,
                 const store::Folder& folder) {
  // A server looks at the queue once more after it lets go, so it cannot miss a task.
  if (base::FileLock(server_lock_path(folder, settings)).state() == base::FileLock::State::kBusy)
    return;
  base::start_detached(helper_launch(helper, settings, {"serve"}));
}

void hand_over(const store::Task& task, const std::string& helper, const Tiers& tiers) {
  try {
    tiers.queue().add(task);
  } catch (const std::length_error&) {
    wake_helper(helper, tiers.settings(), tiers.folder());
    throw;
  }
  wake_helper(helper, tiers.settings(), tiers.folder());
}

}  // namespace clkiln::engine

#include "helper/worker.hpp"

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "client/launch.hpp"
#include "helper/requests.hpp"
#include "key/bypass.hpp"

namespace clkiln::helper {
namespace {

using client::CompileReply;

/// Then a new worker takes over, which bounds a driver's leaks and its private cache.
constexpr int kRequestsForOneWorker = 200;

/// Returns false if the task's device is not here.
bool try_task(Drivers& drivers, const store::Task& task) {
  switch (task.id.kind) {
    case store::TaskKind::kCapture:
      return capture(drivers, task);
    case store::TaskKind::kMachineCode:
      return add_machine_code(drivers, task);
    case store::TaskKind::kLaunchCode:
      return add_launch_code(drivers, store::decode_launch_code_task(task.payload));
    case store::TaskKind::kUpload:
      break;
  }
  throw base::Error("it needs no driver, and so no worker");
}

CompileReply do_task(Drivers& drivers, const store::TaskId& id) {
  const std::optional<store::Task> task = drivers.store().queue.read(id);
  if (!task) return {CompileReply::Status::kCached};
  // The tasks that follow from it belong to the same run.
  os::set_variable(store::kRunVariable, task->run);
  if (try_task(drivers, *task)) return {CompileReply::Status::kCompiled};
  if (task->owner.container == os::this_process().container) {
    throw base::Error("the device or its driver changed before the helper came to it");
  }
  return {CompileReply::Status::kLater, "it is for a device that is not here"};
}

void prepare(std::optional<Drivers>& drivers, const settings::Settings& settings,
             const base::Path& scratch, const base::Digest& key) try {
  prepare_for_machine_code(drivers.emplace(settings, scratch), key);
} catch (const std::exception&) {
  // The task will meet it again, and report it.
}

std::optional<CompileReply> answer(std::optional<Drivers>& drivers,
                                   const settings::Settings& settings, const base::Path& scratch,
                                   std::string_view message) {
  using Status = CompileReply::Status;
  try {
    if (os::get_variable(client::kHelperVariable) == client::kInBackground) os::lower_priority();
    const client::WorkerRequest request = client::decode_worker_request(message);
    if (const auto* early = std::get_if<client::PrepareRequest>(&request)) {
      prepare(drivers, settings, scratch, early->key);
      return std::nullopt;
    }
    if (!drivers) drivers.emplace(settings, scratch);
    if (const auto* id = std::get_if<store::TaskId>(&request)) return do_task(*drivers, *id);
    return compile(*drivers, std::get<client::CompileRequest>(request));
  } catch (const NeedsNewWorker& error) {
    return CompileReply{.status = Status::kNeedsNewWorker, .reason = error.what(), .is_last = true};
  } catch (const Unreproducible& error) {
    return CompileReply{Status::kSkipped, error.what()};
  } catch (const key::Bypass& bypass) {
    return CompileReply{Status::kSkipped,
                        base::concat(text_of(bypass.reason()).cause, ": ", bypass.what())};
  } catch (const std::exception& error) {
    return CompileReply{Status::kFailed, error.what()};
  }
}

/// Nothing if the client hung up first.
std::optional<os::Exit> run_driver_process(const settings::Settings& settings,
                                           const os::Socket& client) {
  constexpr base::Duration kGlance = std::chrono::milliseconds(50);
  const os::ScratchFolder scratch(scratch_parent(store::Folder(settings.dir, false)));
  os::Launch launch = client::helper_launch(os::program_path(), settings, "driver");
  launch.arguments.push_back(scratch.path().string());
  launch.socket = &client;
  os::Child child(launch);
  while (!client.other_end_gone(kGlance)) {
    if (const auto exit = child.wait({})) return exit;
  }
  return std::nullopt;
}

}  // namespace

void watch_driver_process(const settings::Settings& settings) {
  using Status = CompileReply::Status;
  const os::Socket client = os::Socket::inherited();
  CompileReply reply{.is_last = true};
  try {
    const std::optional<os::Exit> exit = run_driver_process(settings, client);
    if (!exit) return;
    reply.status = exit->kind == os::Exit::Kind::kKilled ? Status::kKilled : Status::kCrashed;
    reply.reason = "the driver's process " + exit->in_words();
  } catch (const base::Error& error) {
    reply.status = Status::kLater;
    reply.reason = error.what();
  }
  client::send_message(client, encode_compile_reply(reply), settings.helper_timeout);
}

void serve_requests(const settings::Settings& settings, const base::Path& scratch) {
  const os::Socket client = os::Socket::inherited();
  const base::Path first_folder = os::working_folder();
  std::optional<Drivers> drivers;
  for (int served = 1;; ++served) {
    const std::optional<std::string> message =
        client::receive_message(client, settings.helper_timeout);
    if (!message) continue;
    // A driver's configuration may lie in the working folder, and is part of its identity.
    if (os::file_info(first_folder)) os::set_working_folder(first_folder);
    std::optional<CompileReply> reply = answer(drivers, settings, scratch, *message);
    if (!reply) continue;
    reply->is_last = reply->is_last || served == kRequestsForOneWorker;
    client::send_message(client, encode_compile_reply(*reply), settings.helper_timeout);
  }
}

}  // namespace clkiln::helper

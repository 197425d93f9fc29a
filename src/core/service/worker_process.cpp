#include "core/service/worker_process.hpp"

#include <latch>
#include <thread>

#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "core/service/client/launch.hpp"
#include "os/paths.hpp"

namespace clkiln::service {
namespace {

using Status = Reply::Status;

/// Then a new worker takes over, which bounds a driver's leaks and its private cache.
constexpr int kRequestsForOneWorker = 200;

bool has_room(const base::Path& folder) {
  constexpr std::uint64_t kRoomToCompile = std::uint64_t{32} << 20;
  return os::free_bytes(folder).value_or(kRoomToCompile) >= kRoomToCompile;
}

/// Where to make a worker's scratch folder: one that may hold code, and whose path has nothing in
/// it that a driver's own command lines would trip over.
base::Path scratch_parent(const store::Folder& folder) {
  constexpr std::size_t kLongestPath =
      400;  // A driver's paths may hold 1024 bytes, with two digests.
  const auto suits = [](const base::Path& path) {
    return path.is_absolute() && path.string().size() < kLongestPath &&
           path.generic_string().find_first_of(" \t\n\"'\\$`;&|<>()*?") == std::string::npos &&
           os::can_hold_code(path) && os::can_write(path) && has_room(path);
  };
  // A driver loads code from there by its path, which nobody else must be able to redirect.
  if (!folder.is_in_shared_folder() && suits(folder.root())) return folder.scratch();
  for (const base::Path& path : {os::temporary_folder(), base::Path("/tmp")}) {
    if (suits(path)) return path;
  }
  return folder.scratch();
}

/// A driver starts a thread for each core, and its linker.
bool can_start_enough_threads() {
  std::latch counted(1);
  std::vector<std::jthread> threads;
  const std::size_t wanted = 2 * std::thread::hardware_concurrency() + 8;
  base::error_from<std::system_error>([&] {
    while (threads.size() < wanted) threads.emplace_back([&] { counted.wait(); });
  });
  counted.count_down();
  return threads.size() == wanted;
}

/// A driver that lacks room or processes fails or aborts, which says nothing about the program.
Reply unless_machine_is_short(Reply failure, const settings::Settings& settings) {
  const store::Folder folder(settings.dir, false);
  const bool lacks_room = !has_room(folder.root());
  if (!lacks_room && can_start_enough_threads()) return failure;
  failure.status = Status::kLater;
  failure.reason += lacks_room ? ", while the cache's file system was nearly full"
                               : ", while processes were scarce";
  return failure;
}

Reply do_task(Compiler& compiler, const settings::Settings& settings, const store::TaskId& id) {
  const std::optional<store::Task> task = store::Queue(store::Folder(settings.dir, false)).read(id);
  if (!task) return {Status::kCached};
  // The tasks that follow from it belong to the same run.
  os::set_variable(store::kRunVariable, task->run);
  if (compiler.do_task(*task)) return {Status::kCompiled};
  if (task->owner.container == os::this_process().container)
    throw base::Error("the device or its driver changed before the helper came to it");
  return {Status::kLater, "it is for a device that is not here"};
}

Reply answer(Compiler& compiler, const settings::Settings& settings, const WorkerRequest& request) {
  if (const auto* job = std::get_if<CompileJob>(&request)) return compiler.compile(*job);
  if (const auto* job = std::get_if<GuessJob>(&request)) return compiler.guess(*job);
  return do_task(compiler, settings, std::get<store::TaskId>(request));
}

Reply reply_for(const std::exception& error, const settings::Settings& settings) {
  if (dynamic_cast<const NeedsNewWorker*>(&error) != nullptr)
    return {.status = Status::kNeedsNewWorker, .reason = error.what(), .is_last = true};
  if (dynamic_cast<const Unreproducible*>(&error) != nullptr)
    return {Status::kSkipped, error.what()};
  if (const auto* bypass = dynamic_cast<const key::Bypass*>(&error))
    return {Status::kSkipped, base::concat(text_of(bypass->reason()).cause, ": ", error.what())};
  if (dynamic_cast<const os::Error*>(&error) != nullptr) return {Status::kLater, error.what()};
  return unless_machine_is_short({Status::kFailed, error.what()}, settings);
}

/// Nothing if the service hung up first.
std::optional<os::Exit> run_compiler_process(const settings::Settings& settings,
                                             const std::string& front, const os::Socket& service) {
  constexpr base::Duration kGlance = std::chrono::milliseconds(50);
  const os::ScratchFolder scratch(scratch_parent(store::Folder(settings.dir, false)));
  os::Child child(
      {{os::program_path().string(), "helper", "compiler", front, scratch.path().string()},
       os::current_environment(),
       &service});
  while (!service.other_end_gone(kGlance)) {
    if (const auto exit = child.wait({})) return exit;
  }
  return std::nullopt;
}

}  // namespace

void watch_compiler_process(const settings::Settings& settings, const std::string& front) {
  const os::Socket service = os::Socket::inherited();
  Reply reply{.status = Status::kLater, .is_last = true};
  try {
    const std::optional<os::Exit> exit = run_compiler_process(settings, front, service);
    if (!exit) return;
    reply.status = exit->kind == os::Exit::Kind::kKilled ? Status::kKilled : Status::kCrashed;
    reply.reason = "the driver's process " + exit->in_words();
    if (reply.status == Status::kCrashed) reply = unless_machine_is_short(reply, settings);
  } catch (const base::Error& error) {
    reply.reason = error.what();
    receive_message(service, settings.helper_timeout,
                    settings.helper_timeout);  // Or sending it would fail.
  }
  send_message(service, encode(reply), settings.helper_timeout);
}

void serve_requests(const settings::Settings& settings,
                    const std::function<std::unique_ptr<Compiler>()>& make_compiler) {
  if (os::get_variable(kHelperVariable) == kInBackground) os::lower_priority();
  const os::Socket service = os::Socket::inherited();
  const base::Path first_folder = os::working_folder();
  std::unique_ptr<Compiler> compiler;
  for (int served = 1;; ++served) {
    const auto message = receive_message(service, settings.helper_timeout, settings.helper_timeout);
    if (!message) continue;
    Reply reply;
    try {
      // A driver's configuration may lie in the working folder, and is part of its identity.
      if (os::file_info(first_folder)) os::set_working_folder(first_folder);
      if (!compiler) compiler = make_compiler();
      reply = answer(*compiler, settings, decode<WorkerRequest>(*message));
    } catch (const std::exception& error) {
      reply = reply_for(error, settings);
    }
    reply.is_last = reply.is_last || served >= kRequestsForOneWorker;
    send_message(service, encode(reply), settings.helper_timeout);
  }
}

}  // namespace clkiln::service

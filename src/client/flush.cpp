#include "client/flush.hpp"

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "client/launch.hpp"
#include "client/protocol.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "store/queue.hpp"

namespace clkiln::client {
namespace {

std::optional<std::string> ask_to_finish(const base::Path& helper,
                                         const settings::Settings& settings, int tasks, Wait wait) {
  auto [ours, theirs] = os::Socket::connected_pair();
  os::Launch launch = helper_launch(helper, settings, "flush");
  launch.socket = &theirs;
  os::start_detached(launch);
  theirs = os::Socket();
  try {
    if (wait == Wait::kWithNotice) {
      if (auto answer = receive_message(ours, kSilentWait, settings.helper_timeout)) return answer;
      os::write_to_stderr(base::concat("clkiln: ", kWaitNotice, "\n"));
    }
    // The helper has a limit for each task, and each may lead to an upload.
    return receive_message(ours, settings.helper_timeout * (2 * tasks + 1),
                           settings.helper_timeout);
  } catch (const os::Error&) {
    return std::nullopt;
  }
}

}  // namespace

bool has_pending_capture(const settings::Settings& settings) {
  const store::Queue queue(store::Folder(settings.dir, false));
  const os::ProcessId self = os::this_process();
  return std::ranges::any_of(queue.list(), [&](const store::TaskId& id) {
    const bool counts =
        id.kind == store::TaskKind::kCapture || id.kind == store::TaskKind::kLaunchCode;
    const auto task = counts ? queue.read(id) : std::nullopt;
    return task && task->owner.pid == self.pid && task->owner.container == self.container;
  });
}

void flush_run(const settings::Settings& settings, Wait wait) {
  const base::Path helper = find_helper(settings);
  if (helper.empty()) {
    if (!os::kHasHelper || settings.remote.empty()) return;
    throw base::Error("nothing is uploaded, because the clkiln command was not found",
                      "put it on PATH, or name it in the helper setting");
  }
  const std::size_t tasks = store::Queue(store::Folder(settings.dir, false)).list().size();
  if (tasks == 0) return;
  const std::optional<std::string> answer =
      ask_to_finish(helper, settings, static_cast<int>(tasks), wait);
  if (!answer) {
    throw base::Error(base::concat(helper, " gave no answer"),
                      "see that it is of this release, or run clkiln flush");
  }
  const CompileReply reply = decode_compile_reply(*answer);
  if (reply.status != CompileReply::Status::kCompiled)
    throw base::Error(reply.reason, "clkiln explain says more");
}

}  // namespace clkiln::client

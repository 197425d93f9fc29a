#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/pending_work.hpp"

namespace clkiln::cli {
namespace {

int flush_queue(const Invocation& invocation) {
  const settings::Settings& settings = invocation.settings.values;
  const service::Shortfall unfinished = finish_pending_work(settings);
  for (const std::string& problem : unfinished.problems) say(problem);
  const store::Queue lost = store::Queue::of_lost_work(store::Folder(settings.dir, false));
  for (const store::TaskId& id : unfinished.lost) lost.remove(id);
  if (unfinished.left == 0) return unfinished.lost.empty() ? kSuccess : kFailure;
  say(counted(unfinished.left, "task is", "tasks are") + " still pending; clkiln explain says why");
  return kFailure;
}

}  // namespace

Command flush_command() {
  return {.name = "flush",
          .summary = "Finish pending captures and uploads",
          .description =
              "Returns when all the work that was pending in the cache is done, whoever "
              "left it. Fails if some of it cannot be done here and now, or if any has had to be "
              "given up since the last flush.",
          .examples = {"clkiln flush"},
          .run = flush_queue};
}

}  // namespace clkiln::cli

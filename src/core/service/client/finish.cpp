#include "core/service/client/finish.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "core/service/client/connection.hpp"

namespace clkiln::service {
namespace {

std::optional<store::Task> read_if_whole(const store::Queue& queue, const store::TaskId& id) {
  return base::default_on<base::Error>([&] { return queue.read(id); });
}

/// The service has a time limit for each task.
Unfinished ask_to_finish(const base::Path& helper, const settings::Settings& settings,
                         const Finish& request, const std::function<void()>& on_long_wait) {
  constexpr int kMostServices = 5;
  const store::Queue queue(store::Folder(settings.dir, false));
  const auto is_wanted = [&](const store::Task& task) {
    return !request.run || task.run == request.run;
  };
  bool is_announced = false;
  for (int tried = 1;; ++tried) {
    try {
      // One that runs may know of work that is not in the queue yet.
      os::Socket connection = send_if_running(helper, settings, request);
      if (!connection && !has_task(queue, is_wanted)) return {};
      if (!connection) connection = send_request(helper, settings, request);
      for (;;) {
        if (const auto answer = await_answer(connection, kSilentWait))
          return decode<Unfinished>(*answer);
        if (!std::exchange(is_announced, true)) on_long_wait();
      }
    } catch (const base::Error& error) {
      const bool is_silent = dynamic_cast<const Silence*>(&error) != nullptr;
      if (tried == kMostServices || (is_silent && tried > 1)) {
        throw base::Error(base::concat(helper, " gave no answer: ", error.cause()),
                          "see that it is of this release, or run clkiln flush");
      }
      if (is_silent) use_private_service();
    }
  }
}

}  // namespace

Shortfall finish(const base::Path& helper, settings::Settings settings, const Finish& request,
                 const std::function<void()>& on_long_wait) {
  const store::Folder folder(settings.dir, false);
  if (!folder.writable()) return {};
  settings.mode = settings::Mode::kOn;  // The tasks were queued in a mode that stores.
  const Unfinished unfinished = ask_to_finish(helper, settings, request, on_long_wait);

  Shortfall shortfall{unfinished.left};
  std::set problems(unfinished.problems.begin(), unfinished.problems.end());
  const store::Queue lost = store::Queue::of_lost_work(folder);
  for (const store::TaskId& id : lost.list()) {
    const std::optional<store::Task> note = read_if_whole(lost, id);
    if (request.run && (!note || note->run != request.run)) continue;
    shortfall.lost.push_back(id);
    problems.insert(note ? note->payload : base::concat("a ", name_of(id.kind), " was given up"));
  }
  shortfall.problems.assign(problems.begin(), problems.end());
  return shortfall;
}

bool has_task(const store::Queue& queue, const std::function<bool(const store::Task&)>& is_wanted) {
  return std::ranges::any_of(queue.list(), [&](const store::TaskId& id) {
    const std::optional<store::Task> task = read_if_whole(queue, id);
    return !task || is_wanted(*task);
  });
}

}  // namespace clkiln::service

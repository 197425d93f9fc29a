#include "core/service/service.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/service/backlog.hpp"
#include "core/service/fetcher.hpp"
#include "core/service/guesses.hpp"
#include "core/service/heartbeat.hpp"
#include "core/service/loan.hpp"

namespace clkiln::service {
namespace {

using namespace std::chrono_literals;

/// Each connection has a thread. One lock guards all that they share, and nobody holds it while
/// waiting for a client, a worker or a server.
class Service {
 public:
  Service(const settings::Settings& settings, const std::string& name,
          IsFrontVariable is_front_variable)
      : settings_(settings), callers_(name, is_front_variable) {}

  void serve_until_idle(const os::Socket& listener) {
    // It looks round the less often, the longer nothing has happened.
    for (base::Stopwatch quiet;;) {
      os::Socket client =
          listener.accept(std::clamp<base::Duration>(quiet.elapsed() / 16, 10ms, 250ms));
      const bool has_come = static_cast<bool>(client);
      if (has_come) quiet = {};
      at_the_edge([&] {
        if (has_come && client.peer_is_this_user()) start_session(std::move(client));
      });
      const std::lock_guard lock(mutex_);
      at_the_edge([&] { advance(); });
      if (!has_come && is_idle()) return;
    }
  }

  /// Gives a listener if there is a task that it has not heard of, and the name is still free.
  os::Socket resume_for_new_tasks(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return backlog_.take_up_new_tasks() ? os::Socket::listen(name) : os::Socket();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Session {
    os::Socket client;
    Message message;
    CallerPtr caller;
    Lock lock;
  };

  bool at_the_edge(base::Action action) const {
    return store::log_failure(settings_, "the helper: ", action);
  }

  void advance() {
    sessions_.remove_if(
        [](const auto& each) { return each.wait_for(0s) == std::future_status::ready; });
    std::erase_if(fetchers_, [](const auto& each) {
      return each.second.use_count() == 1 && !each.second->is_wanted();
    });
    std::erase_if(guesses_, [](const auto& each) { return !each.second->advance(); });
    pool_.advance();
    backlog_.advance();
  }

  [[nodiscard]] bool is_idle() const {
    return sessions_.empty() && fetchers_.empty() && guesses_.empty() && pool_.is_idle() &&
           !backlog_.is_watching();
  }

  /// Requests take effect in the order of their connections, unless a client stalls in sending one.
  void start_session(os::Socket client) {
    const auto in_turn = std::make_shared<std::promise<void>>();
    const std::future<void> has_had_turn = in_turn->get_future();
    sessions_.push_back(std::async(std::launch::async, [this, in_turn,
                                                        client = std::move(client)]() mutable {
      at_the_edge([&] {
        auto message =
            decode<Message>(receive_message(client, kClientPatience, kClientPatience).value_or(""));
        Session session{std::move(client), std::move(message), nullptr, Lock(mutex_)};
        in_turn->set_value();
        session.caller = callers_.of(session.message);
        std::visit([&](auto& request) { this->handle(session, request); }, session.message.request);
        if (session.lock) pool_.advance();
      });
    }));
    has_had_turn.wait_for(100ms);
  }

  void handle(Session& session, const Wake& wake) {
    backlog_.wake(session.caller, wake.task, !session.message.variables.contains(kCallerVariable));
  }
  void handle(Session& session, Watch& watch) {
    backlog_.watch(session.caller, std::move(watch.task));
  }
  void handle(Session& session, const Leave& /*leave*/) {
    backlog_.forget_watched(session.message.process);
  }
  void handle(Session& session, const Borrow& borrow) {
    lend_worker(pool_, session.caller, session.message.process, borrow, std::move(session.client));
  }

  void handle(Session& session, const CompileAhead& request) {
    // The application's other processes, as in an MPI job, would only repeat the work.
    if (guesses_.contains(request.place.id())) return;
    const auto order = store::read_order(session.caller->store().cache.disk(), request.place.order,
                                         store::Disk::Use::kYes);
    if (!order) return;
    const auto guesses =
        std::make_shared<Guesses>(pool_, session.caller, session.message.process, request, *order);
    if (!guesses->advance()) return;
    guesses_.emplace(request.place.id(), guesses);
    if (!guesses->awaits_recordings()) return;
    at_the_edge([&] {
      const std::shared_ptr<Fetcher> fetcher = fetcher_of(session);
      session.lock.unlock();
      fetcher->fetch_recordings(
          [&] {
            const std::lock_guard lock(mutex_);
            return guesses->lacking_recordings();
          },
          [&](const base::Digest& id) {
            const std::lock_guard lock(mutex_);
            const bool goes_on = guesses->add_recording(id);
            pool_.advance();
            return goes_on;
          });
    });
    if (!session.lock) session.lock.lock();
    guesses->await_no_recordings();
  }

  void handle(Session& session, const Progress& progress) {
    for (const auto& [id, guesses] : guesses_) guesses->hear(session.message.process, progress);
    std::erase_if(guesses_, [](const auto& each) { return !each.second->advance(); });
  }

  void handle(Session& session, const Finish& finish) {
    std::set<std::string> runs = backlog_.refresh(session.caller);
    if (finish.run) runs = {*finish.run};
    // The run of an older task is unknown if that could not be read just now.
    const auto wants = [runs, &finish, start = base::now()](const store::Task& task) {
      return runs.contains(task.run) || (!finish.run && task.created < start);
    };
    const Unfinished unfinished = await(
        session, {session.caller, wants, finish.run ? Backlog::kRetries : Backlog::kRetriesOfFlush},
        kHeartbeat, [&] { send_message(session.client, {}, kClientPatience); });
    std::vector<std::shared_ptr<Fetcher>> own;
    for (const auto& [asker, fetcher] : fetchers_) {
      if (fetcher->run() == finish.run) own.push_back(fetcher);
    }
    session.lock.unlock();
    for (const auto& fetcher : own) fetcher->await_key_notes();
    send_message(session.client, encode(unfinished), kClientPatience);
  }

  std::shared_ptr<Fetcher> fetcher_of(const Session& session) {
    const std::pair asker(session.message.process, session.caller->id());
    if (!fetchers_.contains(asker))
      fetchers_.emplace(asker, std::make_shared<Fetcher>(session.caller, asker.first));
    return fetchers_.at(asker);
  }

  void handle(Session& session, const FetchRequest& request) {
    const std::shared_ptr<Fetcher> fetcher = fetcher_of(session);
    session.lock.unlock();
    const auto is_its_upload = [&](const store::Task& task) {
      return task.id.kind == store::TaskKind::kUpload &&
             std::ranges::count(request.candidates, task.entry) > 0 &&
             task.run == session.caller->run();
    };
    fetcher->answer(request, session.client, [&](const std::function<void()>& renew_lease) {
      session.lock.lock();
      await(session, {session.caller, is_its_upload}, kLeaseRenewal, renew_lease);
      session.lock.unlock();
    });
  }

  /// Calls `meanwhile` at each `interval`, without the lock. If that throws, the wait is over.
  Unfinished await(Session& session, Backlog::Waiter wish, base::Duration interval,
                   const std::function<void()>& meanwhile) {
    const auto waiter = backlog_.add_waiter(std::move(wish));
    const auto is_over = [&] {
      const bool is_served = backlog_.is_served(*waiter);
      pool_.advance();
      return is_served && !pool_.has_ending_workers();
    };
    const bool has_waited = at_the_edge([&] {
      while (!work_ended_.wait_for(session.lock, interval, is_over)) {
        session.lock.unlock();
        meanwhile();
        session.lock.lock();
      }
    });
    if (!session.lock) session.lock.lock();
    Unfinished unfinished = backlog_.remove_waiter(waiter);
    if (!has_waited) throw base::Error("a wait was cut short");
    return unfinished;
  }

  const settings::Settings& settings_;
  std::mutex mutex_;
  std::condition_variable work_ended_;
  Callers callers_;
  Pool pool_{mutex_, work_ended_, settings_};
  Backlog backlog_{pool_};
  std::map<base::Digest, std::shared_ptr<Guesses>> guesses_;  ///< By PlaceInOrder::id.
  std::map<std::pair<os::ProcessId, std::string>, std::shared_ptr<Fetcher>> fetchers_;
  std::list<std::future<void>> sessions_;  ///< Only the main thread uses it.
};

}  // namespace

void serve(const settings::Settings& settings, const std::string& name, os::Socket listener,
           IsFrontVariable is_front_variable) {
  os::make_room_for_connections();
  Service service(settings, name, is_front_variable);
  while (listener) {
    service.serve_until_idle(listener);
    // A client may have connected just now. One that waits for an answer tries again, and one that
    // does not has left a task. If the name is taken by then, a new service sees to that.
    listener = os::Socket();
    listener = service.resume_for_new_tasks(name);
  }
}

}  // namespace clkiln::service

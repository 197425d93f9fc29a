#include "core/service/loan.hpp"

#include <limits>

#include "core/service/heartbeat.hpp"

namespace clkiln::service {
namespace {

class Loan final : public Work {
 public:
  Loan(Pool& pool, JobId id, CallerPtr caller, os::ProcessId borrower, store::Setup setup,
       os::Socket client)
      : pool_(pool),
        id_(std::move(id)),
        caller_(std::move(caller)),
        borrower_(std::move(borrower)),
        setup_(std::move(setup)),
        client_(std::move(client)) {}

  [[nodiscard]] std::optional<Worker::Plan> plan() const override {
    return caller_->plan_worker(setup_, Priority::kAwaited, caller_->settings().helper_timeout);
  }

  void run(Worker* worker, const std::stop_token& /*interruption*/) override {
    while (os::is_running(borrower_)) {  // A forked child may keep the connection open.
      if (!client_.is_readable(kHeartbeat)) continue;
      if (client_.other_end_gone({})) return;
      const auto request =
          decode<WorkerRequest>(receive_message(client_, {}, kClientPatience).value_or(""));
      std::stop_source client_gone;
      Heartbeat heartbeat(client_, [&] { client_gone.request_stop(); });
      heartbeat.answer(encode(worker->ask(request, client_gone.get_token())));
    }
  }

  void end(bool /*was_interrupted*/) override { pool_.remove(id_); }

 private:
  Pool& pool_;
  JobId id_;
  CallerPtr caller_;
  os::ProcessId borrower_;
  store::Setup setup_;
  os::Socket client_;
};

}  // namespace

void lend_worker(Pool& pool, const CallerPtr& caller, const os::ProcessId& borrower,
                 const Borrow& request, os::Socket client) {
  const JobId id = "loan " + os::unique_id();
  pool.set(id, {Priority::kAwaited, std::numeric_limits<unsigned>::max()},
           [&pool, id, caller, borrower, request,
            connection = std::make_shared<os::Socket>(std::move(client))] {
             return std::make_unique<Loan>(pool, id, caller, borrower, request.setup,
                                           std::move(*connection));
           });
}

}  // namespace clkiln::service

#include "remote/fetch_server.hpp"

#include <condition_variable>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "base/heap.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "remote/fetch.hpp"
#include "remote/upload.hpp"

namespace clkiln::remote {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kIdleLimit = 2min;
constexpr base::Duration kLookAround = 100ms;
constexpr base::Duration kClientPatience = 10s;

/// Tells the application that a fetch goes on, and cancels the fetch if the application has gone.
/// The reply waits for this thread neither to start nor to end.
class Heartbeat {
 public:
  Heartbeat(Fetch& fetch, const base::Socket& connection)
      : thread_([this, &fetch, &connection](const std::stop_token& stop) {
          beat(fetch, connection, stop);
        }) {}

  /// From now on the connection is the caller's alone.
  void silence() {
    const std::lock_guard lock(mutex_);
    silent_ = true;
  }

 private:
  void beat(Fetch& fetch, const base::Socket& connection, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    try {
      while (!pause_.wait_for(lock, stop, engine::kHeartbeat, [&] { return silent_; }) &&
             !stop.stop_requested()) {
        engine::send_message(connection,
                             engine::encode_fetch_reply({engine::FetchReply::Kind::kWorking}),
                             kClientPatience);
      }
    } catch (const std::exception&) {
      fetch.cancel();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any pause_;
  bool silent_ = false;
  std::jthread thread_;
};

class FetchServer {
 public:
  explicit FetchServer(const base::Settings& settings)
      : settings_(settings),
        tiers_(settings, 0),
        fleet_(settings, tiers_.folder(), Remote::Rest::kRespect) {}

  void serve(const base::Socket& listener) {
    std::list<std::future<void>> sessions;
    for (base::Stopwatch idle; !sessions.empty() || is_wanted(idle.elapsed());) {
      base::Socket connection = listener.accept(kLookAround);
      if (connection && connection.peer()) {
        sessions.push_back(
            std::async(std::launch::async, &FetchServer::converse, this, std::move(connection)));
      }
      if (!sessions.empty()) idle = {};
      sessions.remove_if(
          [](const auto& done) { return done.wait_for(0s) == std::future_status::ready; });
    }
  }

 private:
  bool is_wanted(base::Duration idle) {
    const std::lock_guard lock(mutex_);
    return last_asker_ ? idle < kIdleLimit && base::is_running(*last_asker_)
                       : idle < kClientPatience;
  }

  void converse(const base::Socket& connection) {
    try {
      const std::optional<std::string> message =
          engine::receive_message(connection, kClientPatience);
      if (!message) return;
      const engine::FetchRequest request = engine::decode_fetch_request(*message);
      {
        const std::lock_guard lock(mutex_);
        last_asker_ = request.asker;
      }
      Fetch fetch(fleet_, request);
      Heartbeat heartbeat(fetch, connection);
      const engine::FetchReply reply = fetch.run();
      heartbeat.silence();
      engine::send_message(connection, encode_fetch_reply(reply), kClientPatience);
      if (reply.kind != engine::FetchReply::Kind::kLeased) return;
      if (!await_build(fetch, connection, request.asker)) return fetch.abandon_lease();
      await_upload(fetch, request.key);
      fetch.release_lease();
    } catch (const std::exception& error) {
      base::log_line(settings_.log, base::concat("a fetch was cut short: ", error.what()));
    }
  }

  /// False if the application died or was stopped, or took longer than anybody waits.
  bool await_build(Fetch& fetch, const base::Socket& connection,
                   const base::ProcessId& asker) const {
    constexpr int kLongestStop = 3;  // In renewals. A tracer stops its process often, but briefly.
    int stopped = 0;
    for (const base::Stopwatch held; held.elapsed() < settings_.lease_timeout;) {
      try {
        if (const auto message = engine::receive_message(connection, kLeaseRenewal)) {
          return *message == engine::kLeaseDone;
        }
      } catch (const std::runtime_error&) {
        return false;
      }
      stopped = base::is_stopped(static_cast<int>(asker.pid)) ? stopped + 1 : 0;
      if (stopped == kLongestStop || !base::is_running(asker)) return false;
      fetch.renew_lease();
    }
    return false;
  }

  /// Does the upload, unless the queue's server is at it already: the fleet is waiting.
  void await_upload(Fetch& fetch, const base::Digest& key) const {
    auto upload = std::async(std::launch::async, [&] {
      Uploader(tiers_, Remote::Rest::kRespect).upload(key, settings_.lease_timeout);
    });
    while (upload.wait_for(kLeaseRenewal) != std::future_status::ready) fetch.renew_lease();
  }

  const base::Settings& settings_;
  engine::Tiers tiers_;
  Fleet fleet_;
  std::mutex mutex_;
  std::optional<base::ProcessId> last_asker_;
};

}  // namespace

void serve_fetches(const base::Settings& settings, const base::Socket& listener) {
  base::keep_freed_memory();
  FetchServer(settings).serve(listener);
}

}  // namespace clkiln::remote

#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "core/service/client/protocol.hpp"

namespace clkiln::service {

/// How long the service waits for a client to send or take the rest of a message.
inline constexpr base::Duration kClientPatience = std::chrono::seconds(10);

/// Tells a client that its request goes on, until the answer. The answer waits for this thread
/// neither to start nor to end.
class Heartbeat {
 public:
  /// `on_gone` is called, on another thread, if the client has gone.
  Heartbeat(const os::Socket& client, std::function<void()> on_gone)
      : client_(client),
        on_gone_(std::move(on_gone)),
        thread_([this](const std::stop_token& stop) { beat(stop); }) {}

  void answer(std::string_view message) {
    const std::lock_guard lock(mutex_);
    thread_.request_stop();
    send_message(client_, message, kClientPatience);
  }

 private:
  void beat(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!pause_.wait_for(lock, stop, kHeartbeat, [&] { return stop.stop_requested(); })) {
      try {
        send_message(client_, {}, kClientPatience);
      } catch (const os::Error&) {
        lock.unlock();
        return on_gone_();
      } catch (const base::Error&) {
        // It is stopped, and takes none for now.
      }
    }
  }

  const os::Socket& client_;
  std::function<void()> on_gone_;
  std::mutex mutex_;
  std::condition_variable_any pause_;
  std::jthread thread_;
};

}  // namespace clkiln::service

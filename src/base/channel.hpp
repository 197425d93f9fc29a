// Messages between two processes. No failure of the other end raises a signal.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/socket.hpp"
#include "base/time.hpp"

namespace clkiln::base {

/// One end of a connection.
class Channel {
 public:
  static constexpr std::size_t kMaxMessageSize = std::size_t{1} << 30;

  /// Throws std::system_error.
  static std::pair<Channel, Channel> connected_pair();
  /// The end that this process was given as `Launch::channel`. Throws std::system_error.
  static Channel inherited();

  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }

  /// False if the other end has gone, or has not taken it all within `patience`.
  [[nodiscard]] bool send(std::string_view message, Duration patience) const;
  /// Nothing if the other end has gone, or no whole message has come within `patience`.
  [[nodiscard]] std::optional<std::string> receive(Duration patience) const;

  /// Tells the other end that nothing more will come, even if a forked child shares this one.
  void hang_up() const noexcept { socket_.hang_up(); }
  /// Waits up to `patience` for the other end to hang up or go, and takes no message.
  [[nodiscard]] bool other_end_gone(Duration patience) const {
    return socket_.other_end_gone(patience);
  }

 private:
  explicit Channel(Socket socket) : socket_(std::move(socket)) {}

  Socket socket_;
};

}  // namespace clkiln::base

// Connections to a far web server that are opened before it is known what to ask over them, which
// libcurl cannot do. That saves the requests a round trip, or the time to load libcurl.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "os/socket.hpp"

namespace clkiln::remote {

/// Thread-safe. All lead to one server, or to its proxy.
class SpareSockets {
 public:
  /// For libcurl, which has found the server at `address`: one of the first, once it has connected,
  /// or else the oldest spare one that has. It is closed if there is none.
  os::Socket take(std::string_view address, base::Duration patience);
  /// Begins to connect `count` times, for the first requests. It leaves that to libcurl if there
  /// may be a proxy, or a choice of addresses. Nothing interrupts its name lookup.
  void open_first(std::string_view url, std::size_t count) noexcept;
  /// Waits until the address is known, and a little longer. Then it begins to connect at a steady
  /// pace, until the server has answered and the caller says `stop`, or `most` times. So the
  /// further the server is, the more there are. Gives their number.
  std::size_t open(std::size_t most, const std::stop_token& stop) noexcept;
  /// A small server may serve nobody else while one of these stands unused.
  void close_first();
  void close();

 private:
  std::mutex mutex_;
  std::condition_variable_any found_;
  std::string address_;
  std::deque<os::Socket> sockets_;
  bool first_are_late_ = false;
  std::string first_address_;
  std::deque<os::Socket> first_;
};

}  // namespace clkiln::remote

#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "core/remote/transport/address.hpp"
#include "core/remote/transport/allowance.hpp"
#include "core/remote/transport/stream.hpp"

namespace clkiln::remote {

using RedisCommand = std::initializer_list<std::string_view>;

/// A cluster's MOVED or ASK.
struct RedisRedirect {
  Node node;
  bool only_once = false;  ///< ASK: the key's slot is on its way to that node.
};

struct RedisReply {
  std::optional<std::string> text;  ///< Of a string or a status; nothing for nil or a number.
  std::int64_t number = 0;
  std::optional<RedisRedirect> redirect;
};

/// It logs in and selects its database with its first command. hiredis speaks the protocol, but the
/// bytes pass through here, because it bounds neither the size of a reply nor the time for one.
/// Failures are as for a Backend.
class RedisConnection {
 public:
  RedisConnection(const Address& address, const Node& node, Allowance& allowance);

  /// For commands whose reply is not an array.
  RedisReply ask(RedisCommand command, Allowance& allowance);
  // For a pipeline: send many formatted commands in one piece, then receive a reply for each.
  static std::string format(RedisCommand command);
  /// They go out with the login, so they must do no harm if that fails.
  void send(std::string_view commands, Allowance& allowance);
  RedisReply receive(Allowance& allowance);

 private:
  Node node_;
  std::unique_ptr<Stream> stream_;
  std::string auth_;  ///< These two are commands that have yet to be sent.
  std::string select_;
  std::string unread_;  ///< What came after the last reply.
};

}  // namespace clkiln::remote

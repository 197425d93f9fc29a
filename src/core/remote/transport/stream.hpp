// A connection to a Redis, with TLS or without.
#pragma once

#include <compare>
#include <memory>
#include <string>
#include <string_view>

#include "core/remote/transport/address.hpp"
#include "core/remote/transport/allowance.hpp"

namespace clkiln::remote {

struct Node {
  std::string host;  ///< A name, an address without brackets, or a socket's path.
  int port = 0;      ///< Zero for a socket.

  auto operator<=>(const Node&) const = default;
};

/// Methods wait no longer than the allowance, and may move nothing. They throw Failure, also when
/// the other side has closed.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Returns how many bytes went.
  virtual std::size_t send(std::string_view bytes, const Allowance& allowance) = 0;
  /// Up to `most` bytes.
  virtual std::string receive(std::size_t most, const Allowance& allowance) = 0;
};

std::unique_ptr<Stream> connect_plainly(const Node& node, const Allowance& allowance);
/// The server's certificate must be for the node's host.
std::unique_ptr<Stream> connect_with_tls(const Node& node, const Certificates& certificates,
                                         const Allowance& allowance);

}  // namespace clkiln::remote

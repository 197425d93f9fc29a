// Gets a command to the node that has its key. A single Redis is a cluster that never redirects.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/remote/transport/redis_connection.hpp"

namespace clkiln::remote {

/// The nodes that redirects have named, so that the loss of the one in the URL is not the loss of
/// the cluster. Thread-safe.
class KnownNodes {
 public:
  void add(const Node& node);
  /// For one that has failed.
  void put_last(const Node& node);
  [[nodiscard]] std::vector<Node> all() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Node> nodes_;
};

/// It does not ask for the cluster's map, which needs a wider ACL and would cost each process as
/// much as the one redirect that it saves. For one thread at a time; failures are as for a Backend.
class RedisRouter {
 public:
  RedisRouter(Address address, std::shared_ptr<KnownNodes> known);

  /// The command's second word is its one key.
  RedisReply ask(RedisCommand command, Allowance& allowance);
  /// To the node that answered last.
  RedisConnection& connection(Allowance& allowance) {
    return connections_.try_emplace(last_, address_, last_, allowance).first->second;
  }

 private:
  RedisReply ask_any_node(RedisCommand command, Allowance& allowance);
  RedisReply ask_node(const Node& node, bool asking, RedisCommand command, Allowance& allowance);

  Address address_;
  std::shared_ptr<KnownNodes> known_;
  std::map<Node, RedisConnection> connections_;
  Node last_;  ///< Commands come in rows for one key, so the next most likely belongs here too.
};

}  // namespace clkiln::remote

#include "core/remote/transport/redis_router.hpp"

#include <algorithm>

#include "core/remote/transport/failure.hpp"

namespace clkiln::remote {
namespace {

constexpr int kMostRedisRedirects = 5;
constexpr std::size_t kMostKnownNodes = 16;

}  // namespace

void KnownNodes::add(const Node& node) {
  const std::lock_guard lock(mutex_);
  if (nodes_.size() < kMostKnownNodes && std::ranges::count(nodes_, node) == 0)
    nodes_.push_back(node);
}

void KnownNodes::put_last(const Node& node) {
  const std::lock_guard lock(mutex_);
  if (std::erase(nodes_, node) > 0) nodes_.push_back(node);
}

std::vector<Node> KnownNodes::all() const {
  const std::lock_guard lock(mutex_);
  return nodes_;
}

RedisRouter::RedisRouter(Address address, std::shared_ptr<KnownNodes> known)
    : address_(std::move(address)), known_(std::move(known)) {
  known_->add({address_.location, address_.port});
  last_ = known_->all().front();
}

RedisReply RedisRouter::ask(RedisCommand command, Allowance& allowance) {
  RedisReply reply = ask_any_node(command, allowance);
  for (int redirects = 0; reply.redirect; ++redirects) {
    if (redirects == kMostRedisRedirects) {
      throw Failure(Failure::Kind::kBusy, "its nodes do not agree on which of them has the entry");
    }
    const RedisRedirect redirect = *reply.redirect;
    known_->add(redirect.node);
    if (!redirect.only_once) last_ = redirect.node;
    reply = ask_node(redirect.node, redirect.only_once, command, allowance);
  }
  return reply;
}

RedisReply RedisRouter::ask_any_node(RedisCommand command, Allowance& allowance) {
  std::vector<Node> others = known_->all();
  for (;; last_ = others.front()) {
    try {
      return ask_node(last_, false, command, allowance);
    } catch (const Failure& failure) {
      const bool broken = failure.kind() == Failure::Kind::kBroken;
      if (broken || failure.kind() == Failure::Kind::kTimeout) known_->put_last(last_);
      std::erase(others, last_);
      if (!broken || others.empty()) throw;
    }
  }
}

RedisReply RedisRouter::ask_node(const Node& node, bool asking, RedisCommand command,
                                 Allowance& allowance) {
  for (;;) {
    const auto [place, is_new] = connections_.try_emplace(node, address_, node, allowance);
    try {
      if (asking) place->second.ask({"ASKING"}, allowance);
      return place->second.ask(command, allowance);
    } catch (const Failure& failure) {
      if (failure.kind() != Failure::Kind::kBroken) throw;
      connections_.erase(place);
      if (is_new) throw;  // Otherwise the server may have closed a connection that was idle.
    }
  }
}

}  // namespace clkiln::remote

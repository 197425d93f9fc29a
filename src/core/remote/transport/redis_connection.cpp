#include "core/remote/transport/redis_connection.hpp"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "core/remote/transport/backend.hpp"
#include "core/remote/transport/server_errors.hpp"
#include "settings/url.hpp"

namespace clkiln::remote {
namespace {

constexpr std::size_t kMaxReplyLine = 4096;
constexpr std::size_t kRedisReadSize = 128 << 10;

Failure not_redis() {
  return {Failure::Kind::kBroken, "its reply is not one that Redis gives"};
}

/// Refuses, before hiredis makes room for it, a reply that no command here can get.
void check_first_line(std::string_view start) {
  if (!base::contains("+-:$", start.substr(0, 1))) throw not_redis();
  if (start.size() >= kMaxReplyLine && !base::contains(start, "\r\n")) throw not_redis();
  if (!start.starts_with('$')) return;
  std::size_t size = 0;
  std::from_chars(start.data() + 1, start.data() + start.size(), size);
  if (size > kMaxObjectSize) throw Failure::oversized();
}

/// "MOVED SLOT HOST:PORT". An IPv6 address has no brackets, and no host means that of `sender`.
std::optional<RedisRedirect> redirect_in(std::string_view error, const Node& sender) {
  const std::vector<std::string_view> words = base::split(error, " ");
  if (words.size() != 3 || (words[0] != "MOVED" && words[0] != "ASK")) return std::nullopt;
  const std::size_t colon = words[2].rfind(':');
  if (colon == std::string_view::npos) throw not_redis();
  RedisRedirect redirect{{std::string(words[2].substr(0, colon))}, words[0] == "ASK"};
  Node& node = redirect.node;
  const std::string_view port = words[2].substr(colon + 1);
  std::from_chars(port.data(), port.data() + port.size(), node.port);
  if (node.port <= 0 || !settings::is_plain_host(node.host)) throw not_redis();
  if (node.host.empty()) node.host = sender.port == 0 ? "localhost" : sender.host;
  return redirect;
}

}  // namespace

RedisConnection::RedisConnection(const Address& address, const Node& node, Allowance& allowance)
    : node_(node),
      stream_(address.tls ? connect_with_tls(node, address.certificates, allowance)
                          : connect_plainly(node, allowance)) {
  if (!address.user.empty()) {
    auth_ = format({"AUTH", address.user, address.password});
  } else if (!address.password.empty()) {
    auth_ = format({"AUTH", address.password});
  }
  if (address.database != 0) select_ = format({"SELECT", std::to_string(address.database)});
}

RedisReply RedisConnection::ask(RedisCommand command, Allowance& allowance) {
  if (*command.begin() != "GET") send({}, allowance);  // It must wait for the login.
  send(format(command), allowance);
  return receive(allowance);
}

std::string RedisConnection::format(RedisCommand command) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : command) {
    words.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  char* formatted = nullptr;
  const auto size = redisFormatCommandArgv(&formatted, static_cast<int>(words.size()), words.data(),
                                           sizes.data());
  const std::unique_ptr<char, decltype(&redisFreeCommand)> owner(formatted, &redisFreeCommand);
  if (size < 0) throw std::bad_alloc();
  return {formatted, static_cast<std::size_t>(size)};
}

void RedisConnection::send(std::string_view commands, Allowance& allowance) {
  const std::string auth = std::exchange(auth_, {});
  const std::string select = std::exchange(select_, {});
  const std::string all = base::concat(auth, select, commands);
  unread_.clear();
  for (std::string_view unsent = all; !unsent.empty();) {
    if (allowance.spent()) throw Failure::timeout();
    const std::size_t sent = stream_->send(unsent, allowance);
    allowance.add(sent);
    unsent.remove_prefix(sent);
  }
  try {
    if (!auth.empty()) receive(allowance);
  } catch (const Failure& failure) {
    if (failure.passes()) throw;
    // The server's own words may quote the password.
    throw Failure(Failure::Kind::kDenied, "it did not accept the user and password");
  }
  if (!select.empty()) receive(allowance);
}

RedisReply RedisConnection::receive(Allowance& allowance) {
  const std::unique_ptr<redisReader, decltype(&redisReaderFree)> reader(redisReaderCreate(),
                                                                        &redisReaderFree);
  if (!reader) throw std::bad_alloc();
  std::string start;
  void* parsed = nullptr;
  while (parsed == nullptr) {
    if (allowance.spent()) throw Failure::timeout();
    const std::size_t most = start.size() < kMaxReplyLine ? kMaxReplyLine : kRedisReadSize;
    const bool is_new = unread_.empty();
    const std::string piece =
        is_new ? stream_->receive(most, allowance) : std::exchange(unread_, {});
    if (piece.empty()) continue;
    if (is_new) allowance.add(piece.size());
    if (start.size() < kMaxReplyLine) check_first_line(start += piece);
    if (redisReaderFeed(reader.get(), piece.data(), piece.size()) != REDIS_OK ||
        redisReaderGetReply(reader.get(), &parsed) != REDIS_OK) {
      throw not_redis();
    }
  }

  const std::unique_ptr<redisReply, decltype(&freeReplyObject)> reply(
      static_cast<redisReply*>(parsed), &freeReplyObject);
  unread_ = std::string_view(reader->buf, reader->len).substr(reader->pos);
  if (reply->type == REDIS_REPLY_ERROR) {
    const std::string_view error(reply->str, reply->len);
    if (auto redirect = redirect_in(error, node_)) return {.redirect = std::move(redirect)};
    throw redis_failure(error);
  }
  if (reply->str == nullptr) return {std::nullopt, reply->integer};
  return {std::string(reply->str, reply->len)};
}

}  // namespace clkiln::remote

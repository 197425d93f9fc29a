#include "engine/remote_messages.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/bytes.hpp"
#include "store/entry.hpp"

namespace clkiln::engine {
namespace {

/// The `helper` setting may name the command of another release.
constexpr std::uint64_t kFetchProtocol = 1;

base::Reader open_fetch_message(std::string_view bytes) {
  base::Reader reader(bytes);
  if (reader.number() != kFetchProtocol) throw base::FormatError("it is of another release");
  return reader;
}

/// Memory grows with what arrives, not with what was announced.
void receive_exactly(const base::Socket& socket, std::string& bytes, std::size_t size,
                     base::Duration patience) {
  constexpr std::size_t kPiece = 256 << 10;
  while (bytes.size() < size) {
    if (socket.receive(bytes, std::min(size - bytes.size(), kPiece), patience) == 0) {
      throw std::runtime_error("a message stopped in the middle");
    }
  }
}

}  // namespace

std::string encode_fetch_request(const FetchRequest& request) {
  base::Writer writer;
  writer.number(kFetchProtocol)
      .digest(request.key)
      .number(static_cast<std::uint64_t>(request.lease));
  writer.number(std::max(request.patience, base::Duration::zero()).count());
  writer.text(request.asker.place).number(request.asker.pid).number(request.asker.started);
  return writer.take();
}

FetchRequest decode_fetch_request(std::string_view bytes) {
  base::Reader reader = open_fetch_message(bytes);
  FetchRequest request;
  request.key = reader.digest();
  request.lease = reader.choice(LeaseWish::kTake);
  request.patience = reader.duration();
  request.asker.place = reader.text();
  request.asker.pid = reader.number();
  request.asker.started = reader.number();
  return request;
}

std::string encode_fetch_reply(const FetchReply& reply) {
  base::Writer writer;
  writer.number(kFetchProtocol).number(static_cast<std::uint64_t>(reply.kind));
  writer.text(reply.reason).text(reply.detail).number(reply.errors.size());
  for (const std::string& error : reply.errors) writer.text(error);
  return writer.text(reply.signature).text(reply.entry).take();
}

FetchReply decode_fetch_reply(std::string_view bytes) {
  base::Reader reader = open_fetch_message(bytes);
  FetchReply reply;
  reply.kind = reader.choice(FetchReply::Kind::kHit);
  reply.reason = reader.text();
  reply.detail = reader.text();
  for (std::size_t left = reader.count(); left > 0; --left)
    reply.errors.emplace_back(reader.text());
  reply.signature = reader.text();
  reply.entry = reader.text();
  return reply;
}

void send_message(const base::Socket& socket, std::string_view message, base::Duration patience) {
  const std::string framed = base::Writer().text(message).take();
  for (std::string_view rest = framed; !rest.empty();) {
    const std::size_t sent = socket.send(rest, patience);
    if (sent == 0) throw std::runtime_error("a message was not taken");
    rest.remove_prefix(sent);
  }
}

std::optional<std::string> receive_message(const base::Socket& socket, base::Duration patience) {
  std::string length;
  if (socket.receive(length, sizeof(std::uint64_t), patience) == 0) return std::nullopt;
  receive_exactly(socket, length, sizeof(std::uint64_t), patience);
  const std::uint64_t size = base::Reader(length).number();
  if (size > store::kMaxEntrySize) throw base::FormatError("a message is too long");
  std::string message;
  receive_exactly(socket, message, size, patience);
  return message;
}

}  // namespace clkiln::engine

#include "base/channel.hpp"

#include <algorithm>
#include <system_error>

#include "base/bytes.hpp"

namespace clkiln::base {
namespace {

/// Moves all of `size` bytes with `step(done, patience)`, which returns how many more it moved.
template <class Step>
bool transfer(std::size_t size, const Stopwatch& watch, Duration patience, Step step) {
  try {
    for (std::size_t done = 0; done < size;) {
      const std::size_t count = step(done, patience - watch.elapsed());
      if (count == 0 && watch.elapsed() >= patience) return false;
      done += count;
    }
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

std::pair<Channel, Channel> Channel::connected_pair() {
  std::pair<Socket, Socket> ends = Socket::connected_pair();
  return {Channel(std::move(ends.first)), Channel(std::move(ends.second))};
}

Channel Channel::inherited() {
  return Channel(Socket::inherited());
}

bool Channel::send(std::string_view message, Duration patience) const {
  const Stopwatch watch;
  const auto send_all = [&](std::string_view bytes) {
    return transfer(bytes.size(), watch, patience, [&](std::size_t done, Duration left) {
      return socket_.send(bytes.substr(done), left);
    });
  };
  return send_all(Writer().number(message.size()).bytes()) && send_all(message);
}

std::optional<std::string> Channel::receive(Duration patience) const {
  static constexpr std::size_t kChunkSize = 256 << 10;
  const Stopwatch watch;
  std::string bytes;
  const auto receive_all = [&](std::size_t size) {
    bytes.clear();
    return transfer(size, watch, patience, [&](std::size_t done, Duration left) {
      return socket_.receive(bytes, std::min(size - done, kChunkSize), left);
    });
  };
  if (!receive_all(sizeof(std::uint64_t))) return std::nullopt;
  const std::uint64_t size = Reader(bytes).number();
  if (size > kMaxMessageSize || !receive_all(size)) return std::nullopt;
  return bytes;
}

}  // namespace clkiln::base

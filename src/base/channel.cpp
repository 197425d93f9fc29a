#include "base/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "base/system_error.hpp"

namespace clkiln::base {
namespace {

constexpr int kFirstAfterStreams = STDERR_FILENO + 1;

/// Whether anything happened within `patience`, counted from the start of `watch`.
bool poll_within(pollfd request, const Stopwatch& watch, Duration patience) {
  do {
    const Duration left =
        std::clamp<Duration>(patience - watch.elapsed(), Duration::zero(), std::chrono::hours(1));
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(left).count();
    const int ready = poll(&request, 1, static_cast<int>(timeout));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) return false;
  } while (watch.elapsed() < patience);
  return false;
}

/// Moves all of `size` bytes with `call(done)`, which is send or recv and does not block.
template <class Call>
bool transfer(pollfd request, std::size_t size, const Stopwatch& watch, Duration patience,
              Call call) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = uninterrupted([&] { return call(done); });
    if (count > 0) {
      done += count;
    } else if (count == 0 || errno != EAGAIN || !poll_within(request, watch, patience)) {
      return false;
    }
  }
  return true;
}

/// An application that closed a standard stream may still write to its number.
File copy_above_streams(const File& socket) {
  File copy(fcntl(socket.descriptor(), F_DUPFD_CLOEXEC, kFirstAfterStreams));
  if (!copy) fail("open", "a channel");
  return copy;
}

}  // namespace

std::pair<Channel, Channel> Channel::connected_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail("open", "a channel");
  }
  const File first(ends[0]);
  const File second(ends[1]);
  return {Channel(copy_above_streams(first)), Channel(copy_above_streams(second))};
}

Channel Channel::inherited() {
  return Channel(copy_above_streams(File(kFirstAfterStreams)));
}

bool Channel::send(std::string_view message, Duration patience) const {
  const Stopwatch watch;
  const auto send_all = [&](std::string_view bytes) {
    return transfer({descriptor(), POLLOUT, 0}, bytes.size(), watch, patience, [&](auto done) {
      return ::send(descriptor(), &bytes[done], bytes.size() - done, MSG_DONTWAIT | MSG_NOSIGNAL);
    });
  };
  return send_all(Writer().number(message.size()).bytes()) && send_all(message);
}

std::optional<std::string> Channel::receive(Duration patience) const {
  const Stopwatch watch;
  std::string bytes;
  const auto receive_all = [&](std::size_t size) {
    bytes.resize(size);
    return transfer({descriptor(), POLLIN, 0}, size, watch, patience, [&](auto done) {
      return recv(descriptor(), &bytes[done], size - done, MSG_DONTWAIT);
    });
  };
  if (!receive_all(sizeof(std::uint64_t))) return std::nullopt;
  const std::uint64_t size = Reader(bytes).number();
  if (size > kMaxMessageSize || !receive_all(size)) return std::nullopt;
  return bytes;
}

void Channel::hang_up() const noexcept {
  shutdown(descriptor(), SHUT_WR);
}

bool Channel::other_end_gone(Duration patience) const {
  return poll_within({descriptor(), POLLRDHUP, 0}, Stopwatch(), patience);
}

}  // namespace clkiln::base

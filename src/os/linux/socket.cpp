#include "os/socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>

#include "os/linux/calls.hpp"

namespace clkiln::os {
namespace {

/// Zero for anything but a socket.
std::uint64_t socket_inode(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

Socket own_socket(int descriptor) {
  Socket made(above_streams(descriptor));
  if (!made) fail("create", "a socket");
  return made;
}

Socket new_local_socket() {
  return own_socket(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

/// Calls `bind` or `connect` with a name in the abstract namespace.
template <class Call>
int with_name(Call call, const Socket& socket, std::string_view name) {
  sockaddr_un address{AF_UNIX};
  const std::size_t size = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return call(socket.native(), reinterpret_cast<const sockaddr*>(&address),
              offsetof(sockaddr_un, sun_path) + 1 + size);
}

bool may_try_again() {
  return errno == EAGAIN || errno == EINTR;
}

/// What `poll` gives.
int poll_for(Native socket, int event, base::Duration patience) {
  const base::Stopwatch watch;
  int ready = 0;
  do {
    constexpr base::Duration kLongestPoll =
        std::chrono::milliseconds(std::numeric_limits<int>::max());
    const base::Duration left =
        std::clamp<base::Duration>(patience - watch.elapsed(), {}, kLongestPoll);
    const auto limit = std::chrono::ceil<std::chrono::milliseconds>(left).count();
    pollfd watched{static_cast<int>(socket), static_cast<short>(event), 0};
    ready = poll(&watched, 1, static_cast<int>(limit));
  } while (ready < 0 && errno == EINTR);
  return ready;
}

}  // namespace

Socket::Socket(Native native) : native_(native), identity_(native < 0 ? 0 : socket_inode(native)) {}

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(native_, other.native_);
  std::swap(identity_, other.identity_);
  return *this;
}

Socket::~Socket() {
  if (is_ours()) close(native_);
}

Socket Socket::listen(std::string_view name) {
  Socket made = new_local_socket();
  if (with_name(::bind, made, name) == 0 && ::listen(made.native_, SOMAXCONN) == 0) return made;
  if (errno == EADDRINUSE) return {};
  fail("listen on", "a local socket");
}

Socket Socket::connect(std::string_view name) {
  Socket made = new_local_socket();
  if (with_name(::connect, made, name) == 0) return made;
  if (errno == ECONNREFUSED) return {};
  fail("connect to", "a local socket");
}

std::pair<Socket, Socket> Socket::connected_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("create", "a socket");
  Socket first(above_streams(ends[0]));
  Socket second = own_socket(ends[1]);
  if (!first) fail("create", "a socket");
  return {std::move(first), std::move(second)};
}

Socket Socket::inherited() {
  if (fcntl(kInheritedSocket, F_SETFD, FD_CLOEXEC) != 0) fail("use", "the inherited socket");
  return Socket(kInheritedSocket);
}

Socket Socket::accept(base::Duration patience) const {
  if (!await(POLLIN, patience)) return {};
  Socket accepted(accept4(native_, nullptr, nullptr, SOCK_CLOEXEC));
  if (!accepted && !may_try_again() && errno != ECONNABORTED) fail("accept", "a connection");
  return accepted;
}

bool Socket::peer_is_this_user() const {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  return getsockopt(native_, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0 &&
         credentials.uid == geteuid() && credentials.pid > 0;
}

std::size_t Socket::send(std::string_view bytes, base::Duration patience) const {
  if (!await(POLLOUT, patience)) return 0;
  const ssize_t sent = ::send(native_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent < 0 && !may_try_again()) fail("send on", "the connection");
  return std::max<ssize_t>(sent, 0);
}

std::size_t Socket::receive(std::string& bytes, std::size_t most, base::Duration patience) const {
  if (!await(POLLIN, patience)) return 0;
  const std::size_t before = bytes.size();
  bytes.resize(before + most);
  const ssize_t received = recv(native_, &bytes[before], most, MSG_DONTWAIT);
  if (received == 0) errno = ECONNRESET;
  bytes.resize(before + std::max<ssize_t>(received, 0));
  if (received <= 0 && !may_try_again()) fail("read from", "the connection");
  return bytes.size() - before;
}

bool Socket::is_readable(base::Duration patience) const {
  return await(POLLIN, patience);
}

void Socket::hang_up() const noexcept {
  if (is_ours()) shutdown(native_, SHUT_WR);
}

bool Socket::other_end_gone(base::Duration patience) const {
  return poll_for(native_, POLLRDHUP, patience) != 0 || !is_ours();
}

bool Socket::is_ours() const {
  return identity_ != 0 && socket_inode(native_) == identity_;
}

bool Socket::await(int event, base::Duration patience) const {
  const int ready = poll_for(native_, event, patience);
  if (ready < 0) fail("wait for", "the connection");
  if (!is_ours()) fail("use", "the connection", EBADF);
  return ready > 0;
}

void make_room_for_connections() {
  constexpr int kHighest = 511;
  const int highest = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, kHighest);
  if (highest >= 0) ::close(highest);
}

}  // namespace clkiln::os

// Stream sockets that never block for longer than they are told, and raise no signal. Failures are
// Error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/time.hpp"
#include "os/error.hpp"

namespace clkiln::os {

/// Safe inside an application: no other program inherits it, it never takes the place of a standard
/// stream, and it is left alone if the application has closed it and reused its number.
class Socket {
 public:
  Socket() = default;
  /// Takes over a connection that a library has made.
  explicit Socket(Native native);
  Socket(Socket&& other) noexcept
      : native_(std::exchange(other.native_, -1)), identity_(other.identity_) {}
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  /// A local socket whose name lies in no file system, so it needs no folder and leaves no litter.
  /// Anybody may connect to such a name, or take it once it is free: check the peer. Gives a closed
  /// Socket if the name is taken.
  static Socket listen(std::string_view name);
  /// Gives a closed Socket if nobody listens.
  static Socket connect(std::string_view name);
  static std::pair<Socket, Socket> connected_pair();
  /// The one that this process was given as `Launch::socket`.
  static Socket inherited();

  /// Gives a closed Socket if nobody comes in time.
  [[nodiscard]] Socket accept(base::Duration patience) const;

  explicit operator bool() const { return native_ >= 0; }
  [[nodiscard]] Native native() const { return native_; }

  /// Whether the process that connected, or that called `listen`, is this user's, in this
  /// container.
  [[nodiscard]] bool peer_is_this_user() const;

  /// Returns how many bytes went; none if the time ran out.
  [[nodiscard]] std::size_t send(std::string_view bytes, base::Duration patience) const;
  /// Appends up to `most` bytes, and returns how many; none if the time ran out. Throws if the
  /// other side has closed.
  std::size_t receive(std::string& bytes, std::size_t most, base::Duration patience) const;

  /// Waits up to `patience` for bytes, or for the other side to hang up or go.
  [[nodiscard]] bool is_readable(base::Duration patience) const;

  /// Says that nothing more will be sent, even if a forked child shares the socket.
  void hang_up() const noexcept;
  /// Waits up to `patience` for the other side to hang up or go, and takes no bytes.
  [[nodiscard]] bool other_end_gone(base::Duration patience) const;

 private:
  [[nodiscard]] bool is_ours() const;
  [[nodiscard]] bool await(int event, base::Duration patience) const;

  Native native_ = -1;
  std::uint64_t identity_ = 0;
};

/// Call it before starting threads. Linux otherwise halts them for some 10 ms each time that the
/// process's table of descriptors has to grow.
void make_room_for_connections();

}  // namespace clkiln::os

// Stream sockets that never block for longer than they are told, and raise no signal. Failures are
// std::system_error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/time.hpp"

namespace clkiln::base {

/// Safe inside an application: the descriptor closes on exec, is never 0, 1 or 2, and is left alone
/// if the application has closed it and reused its number.
class Socket {
 public:
  Socket() = default;
  /// Takes over a socket's descriptor.
  explicit Socket(int descriptor);
  Socket(Socket&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), inode_(other.inode_) {}
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  /// A local socket whose name lies in no file system, so it needs no folder and leaves no litter.
  /// Anybody may connect to such a name, or take it once it is free: check `peer`.
  static Socket listen(std::string_view name);
  /// Gives a closed Socket if nobody listens.
  static Socket connect(std::string_view name);
  static std::pair<Socket, Socket> connected_pair();
  /// The one that this process was given as `Launch::channel`.
  static Socket inherited();
  /// Gives a closed Socket if nobody comes in time.
  [[nodiscard]] Socket accept(Duration patience) const;

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// The id of the process that connected, or that called `listen`. Nothing if it is another
  /// user's, or cannot be seen from this container.
  [[nodiscard]] std::optional<int> peer() const;

  /// Returns how many bytes went; none if the time ran out.
  [[nodiscard]] std::size_t send(std::string_view bytes, Duration patience) const;
  /// Appends up to `most` bytes, and returns how many; none if the time ran out. Throws if the
  /// other side has closed.
  std::size_t receive(std::string& bytes, std::size_t most, Duration patience) const;

  /// Says that nothing more will be sent, even if a forked child shares the socket.
  void hang_up() const noexcept;
  /// Waits up to `patience` for the other side to hang up or go, and takes no bytes.
  [[nodiscard]] bool other_end_gone(Duration patience) const;

 private:
  [[nodiscard]] bool is_ours() const;
  [[nodiscard]] bool await(short event, Duration patience) const;

  int descriptor_ = -1;
  std::uint64_t inode_ = 0;
};

}  // namespace clkiln::base

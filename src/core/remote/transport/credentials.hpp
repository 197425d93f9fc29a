// Credentials that expire: a command prints them, and prints new ones when asked again.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "core/remote/transport/address.hpp"

namespace clkiln::remote {

/// Puts what the command printed into `address`: AWS's credential_process form for S3, and
/// otherwise one line, which is HTTP's token or Redis's password. Gives their end, if they name
/// one. Throws Failure, which never quotes the text.
std::optional<base::Time> read_credentials(std::string_view printed, Address& address);

/// Thread-safe. What the command prints stays in this process's memory.
class Credentials {
 public:
  /// An address with its credentials in it. It is the same object for as long as they are.
  using Current = std::shared_ptr<const Address>;

  explicit Credentials(Address address) : address_(std::move(address)) {}

  /// Runs the address's command, if it has one and nothing that it printed is still good. Throws
  /// Failure.
  Current get();
  /// What `get` last gave, or gives to a call that is just beginning. Never runs the command.
  /// Throws Failure.
  Current await();
  /// The server turned `used` down. Returns whether `get` now has others to try.
  bool give_up(const Current& used);
  /// The server turned those down as well, so the command is left alone for a while.
  void note_futile_renewal();

 private:
  void run_command();

  const Address address_;
  std::mutex mutex_;
  std::condition_variable obtained_;
  Current current_;
  base::Stopwatch age_;
  base::Duration life_{};
  bool futile_ = false;
};

}  // namespace clkiln::remote

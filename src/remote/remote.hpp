// One remote as the other parts of clkiln see it: no call takes longer than its allowance, and a
// remote that has failed, or costs more than it saves, is left alone for a while: the backoff.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "remote/address.hpp"
#include "remote/backend.hpp"
#include "remote/backoff.hpp"
#include "remote/credentials.hpp"
#include "remote/crowd.hpp"
#include "remote/parcel.hpp"
#include "remote/spare_sockets.hpp"
#include "store/folder.hpp"

namespace clkiln::remote {

/// Thread-safe; calls run side by side, each on a connection of its own. They throw Failure, whose
/// message names the remote.
class Remote {
 public:
  /// Whether to respect a backoff that an earlier failure began. A user's own command does not.
  enum class Backoff { kRespect, kIgnore };

  Remote(Address address, const store::Folder& folder, Backoff backoff);

  [[nodiscard]] const Address& address() const { return address_; }

  /// `waited` gets the time that the server took.
  std::optional<std::string> get(const base::Digest& key, base::Duration* waited = nullptr);
  /// These two get what no build waits for. They respect a backoff but begin none, and use only
  /// credentials that a build's call has obtained.
  Answer guess(const base::Digest& key);
  /// As in Backend. After a failure, `take` may still be called.
  void guess_in_turn(const std::vector<base::Digest>& keys, const TakeAnswer& take);
  [[nodiscard]] bool has_pipelines() const { return address_.protocol == Protocol::kRedis; }
  /// Those under which it holds the parcel.
  [[nodiscard]] std::vector<base::Digest> names_of(const Parcel& parcel) const;
  /// Before the first calls to a web server, which must load libcurl. It does not wait.
  void open_first_sockets(std::size_t count) noexcept;
  void close_first_sockets() { spare_sockets_->close_first(); }
  /// Before many calls side by side, while a first one is under way: as in SpareSockets.
  std::size_t open_spare_sockets(std::size_t most, const std::stop_token& stop) noexcept {
    return spare_sockets_->open(most, stop);
  }
  /// After them.
  void close_spare_connections();
  void put(const base::Digest& key, std::string bytes);

  /// A build `waited` for a get, which `saved` it a compile of that length, or nothing. A remote
  /// that is slow and saves too little is not read for a while; it still gets uploads.
  void weigh(base::Duration waited, base::Duration saved);

  [[nodiscard]] bool has_leases() const { return address_.protocol == Protocol::kRedis; }
  // These are as in Leases.
  bool take_lease(const base::Digest& key, const std::string& holder, base::Duration term);
  void set_lease_term(const base::Digest& key, const std::string& holder, base::Duration term);
  std::optional<base::Duration> lease_time_left(const base::Digest& key);

 private:
  enum class Purpose {
    kRead,  ///< A build waits for it.
    kGuess,
    kKeepLease,
    kUpload,
  };

  /// `work` may outlive the call, so it must own all that it uses.
  template <class Work>
  auto call(Purpose purpose, const Work& work, base::Duration* waited = nullptr);
  template <class Work>
  auto attempt(Purpose purpose, const Credentials::Current& credentials, Work work);
  std::unique_ptr<Backend> take_backend(const Credentials::Current& credentials);
  [[noreturn]] void fail(const std::exception& error, Purpose purpose, base::Duration cost);
  void refuse_while_backing_off(Purpose purpose) const;
  [[nodiscard]] base::Duration tolerated_debt() const;

  Address address_;
  Backoff backoff_;
  BackoffNote failed_;
  /// Runs until the time that slow replies have lost is made up for.
  BackoffNote debt_;
  Credentials credentials_;
  Crowd guesses_;
  std::shared_ptr<KnownNodes> redis_nodes_;
  std::shared_ptr<SpareSockets> spare_sockets_ = std::make_shared<SpareSockets>();

  std::mutex mutex_;
  std::vector<std::pair<Credentials::Current, std::unique_ptr<Backend>>> idle_;
  base::Duration credit_{};  ///< What this process's hits have saved beyond the debt.
};

}  // namespace clkiln::remote

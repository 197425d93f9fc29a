// One remote as the other parts of clkiln see it: no call takes longer than its allowance, and a
// remote that has failed, or costs more than it saves, is left alone for a while: the backoff.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "core/remote/transport/address.hpp"
#include "core/remote/transport/backend.hpp"
#include "core/remote/transport/backoff.hpp"
#include "core/remote/transport/credentials.hpp"
#include "core/store/folder.hpp"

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
  /// Whether even its quickest answer so far has taken as long as one from another site. Nothing
  /// before the first.
  [[nodiscard]] std::optional<bool> is_far() const;
  /// After many calls side by side.
  void close_idle_connections();

  void put(const base::Digest& key, std::string bytes);

  /// A build `waited` for a get, which `saved` it a compile of that length, or nothing. A remote
  /// that is slow and saves too little is not read for a while; it still gets uploads.
  void note_gain(base::Duration waited, base::Duration saved);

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
  [[nodiscard]] base::Duration tolerated_loss() const;

  Address address_;
  Backoff backoff_;
  BackoffNote failed_;
  /// Runs until the time that slow replies have lost is made up for.
  BackoffNote slow_;
  Credentials credentials_;
  std::shared_ptr<KnownNodes> redis_nodes_;
  std::atomic<base::Duration> quickest_ = base::Duration::max();

  std::mutex mutex_;
  std::vector<std::pair<Credentials::Current, std::unique_ptr<Backend>>> idle_;
  base::Duration credit_{};  ///< What hits have saved beyond the time that was lost.
};

/// One that respects a backoff, and shares its connections with all in this process who have the
/// very same address, credentials and all.
std::shared_ptr<Remote> shared_remote(const Address& address, const store::Folder& folder);

}  // namespace clkiln::remote

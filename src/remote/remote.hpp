// One remote as the rest of clkiln sees it: no call takes longer than its allowance, and one that
// has failed is left to rest by every process that shares the cache folder.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "remote/address.hpp"
#include "remote/backend.hpp"
#include "store/folder.hpp"

namespace clkiln::remote {

struct StoredRest {
  base::Time until;
  std::string cause;
};

/// Throws base::FormatError.
StoredRest decode_rest(std::string_view bytes);

/// Thread-safe; calls run side by side, each on a connection of its own. They throw Failure, whose
/// message names the remote.
class Remote {
 public:
  /// Whether to respect a rest that an earlier failure began. A user's own command does not.
  enum class Rest { kRespect, kIgnore };

  Remote(Address address, const store::Folder& folder, Rest rest);

  [[nodiscard]] const Address& address() const { return address_; }

  std::optional<std::string> get(const base::Digest& key);
  void put(const base::Digest& key, std::string bytes);

  [[nodiscard]] bool has_leases() const { return address_.protocol == Protocol::kRedis; }
  // These are as in Leases.
  bool take_lease(const base::Digest& key, const std::string& holder, base::Duration term);
  void set_lease_term(const base::Digest& key, const std::string& holder, base::Duration term);
  std::optional<base::Duration> lease_time_left(const base::Digest& key);

 private:
  enum class Direction { kRead, kWrite };

  /// `work` may outlive the call, so it must own all that it uses.
  template <class Work>
  auto call(Direction direction, Work work);
  std::unique_ptr<Backend> take_backend();
  [[noreturn]] void fail(const std::exception& error, Direction direction, base::Duration cost);
  void refuse_while_resting();

  Address address_;
  store::Folder folder_;
  std::string rest_path_;
  Rest rest_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Backend>> idle_;
  std::string own_rest_;  ///< What the file would hold, for a folder that cannot be written.
};

}  // namespace clkiln::remote

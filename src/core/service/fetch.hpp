// Looking for one key on the remotes, and sharing its compile with the fleet.
#pragma once

#include <atomic>
#include <set>
#include <string>

#include "core/remote/fleet.hpp"
#include "core/remote/transport/pipeline.hpp"
#include "core/service/client/protocol.hpp"
#include "core/store/order.hpp"

namespace clkiln::service {

/// A lease runs out this long after its holder last renewed it.
inline constexpr base::Duration kLeaseTerm = std::chrono::seconds(5);
inline constexpr base::Duration kLeaseRenewal = std::chrono::seconds(1);

enum class Asker { kBuild, kGuess };

class Fetch {
 public:
  using Remote = remote::Remote;

  Fetch(remote::Fleet& fleet, FetchRequest request, Asker asker = Asker::kBuild)
      : fleet_(fleet), request_(std::move(request)), asker_(asker) {}

  /// Every fault of a remote is a miss. A `pipeline` to the first remote may hold its answers.
  FetchReply run(const remote::Pipeline* pipeline = nullptr);
  /// From any thread: ends a wait for another host.
  void cancel() { cancelled_ = true; }

  // These are for after a reply of kLeased, and throw Failure.
  void renew_lease() { set_lease_term(kLeaseTerm); }
  /// Those who wait go on, each by itself.
  void release_lease() { set_lease_term({}); }
  /// One of those who wait takes it over.
  void abandon_lease();

 private:
  enum class Turn { kMine, kOthersDone, kNobody };

  bool search();
  bool try_remote(Remote& remote);
  remote::Answer get(Remote& remote, const base::Digest& id, base::Duration& waited);
  void note_gain(Remote& remote, base::Duration waited, base::Duration saved) const;
  /// Gives the time that the server took.
  base::Duration fetch_supplement(Remote& remote, const store::Entry& entry);
  [[nodiscard]] const base::Digest& lease_name() const { return request_.candidates.at(0); }
  void choose_lease_remote();
  Turn await_turn();
  void note_miss(store::MissReason reason, const std::string& detail);
  void note_failure(const Remote& remote, const remote::Failure& failure);
  void set_lease_term(base::Duration term);

  remote::Fleet& fleet_;
  FetchRequest request_;
  Asker asker_;
  const remote::Pipeline* pipeline_ = nullptr;
  FetchReply reply_;
  std::set<const Remote*> failed_;
  Remote* lease_remote_ = nullptr;
  bool may_take_ = false;
  std::string holder_ = os::unique_id();
  std::atomic<bool> cancelled_ = false;
};

/// From the first remote that has a trusted one. A fault counts as none.
std::optional<store::Order> fetch_order(remote::Fleet& fleet, const base::Digest& id);

}  // namespace clkiln::service

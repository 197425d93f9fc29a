// Looking for one key on the remotes, and sharing its compile with the fleet.
#pragma once

#include <atomic>
#include <deque>
#include <future>
#include <set>
#include <string>

#include "client/protocol.hpp"
#include "remote/fleet.hpp"
#include "remote/pipeline.hpp"

namespace clkiln::remote {

/// A lease runs out this long after its holder last renewed it.
inline constexpr base::Duration kLeaseTerm = std::chrono::seconds(5);
inline constexpr base::Duration kLeaseRenewal = std::chrono::seconds(1);

enum class Asker { kBuild, kGuess };

class Fetch {
 public:
  Fetch(Fleet& fleet, client::FetchRequest request, Asker asker = Asker::kBuild)
      : fleet_(fleet),
        request_(std::move(request)),
        asker_(asker),
        guesses_supplement_(asker == Asker::kGuess) {}

  /// Has a web server asked for the supplement beside the entry, as a guess does. That saves a hit
  /// a round trip, and costs a miss a request.
  void guess_supplement() { guesses_supplement_ = true; }
  /// Every fault of a remote is a miss. A `pipeline` to the first remote may hold its answers.
  client::FetchReply run(const Pipeline* pipeline = nullptr);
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
  [[nodiscard]] std::optional<Answer> from_pipeline(const Remote& remote,
                                                    const base::Digest& id) const;
  Answer get(Remote& remote, const base::Digest& id, base::Duration& waited);
  void weigh(Remote& remote, base::Duration waited, base::Duration saved) const;
  /// Asks a web server beside the entry. Otherwise it is not valid.
  [[nodiscard]] std::future<Answer> guess_latest_supplement(Remote& remote) const;
  /// Gives the time that the server took.
  base::Duration fetch_supplement(Remote& remote, const store::Entry& entry,
                                  std::future<Answer>& latest);
  /// Nothing if it was not asked for, or if the build had better ask again by itself.
  std::optional<Answer> await_latest_supplement(const Remote& remote, std::future<Answer>& latest);
  bool take_if_it_serves(std::string_view supplement, const store::Entry& entry);
  /// Throws Rejection.
  void take_supplement(std::string_view bytes, const store::Entry& entry);
  void choose_lease_remote();
  Turn await_turn();
  void note_miss(store::MissReason reason, const std::string& detail);
  void note_failure(const Remote& remote, const Failure& failure);
  void set_lease_term(base::Duration term);

  Fleet& fleet_;
  client::FetchRequest request_;
  Asker asker_;
  bool guesses_supplement_;
  const Pipeline* pipeline_ = nullptr;
  client::FetchReply reply_;
  std::set<const Remote*> failed_;
  Remote* lease_remote_ = nullptr;
  bool may_take_ = false;
  std::string holder_ = os::unique_id();
  std::atomic<bool> cancelled_ = false;
  /// Destroying one waits for it, so those that are not needed outlast the reply.
  std::deque<std::future<Answer>> latest_supplements_;
};

}  // namespace clkiln::remote

#include "core/service/fetch.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/remote/orders.hpp"

namespace clkiln::service {
namespace {

using namespace std::chrono_literals;
using remote::Answer;
using remote::Failure;
using remote::Parcel;
using remote::Rejection;
using ReplyKind = FetchReply::Kind;

/// A holder that finishes ends its lease early. So one that was last seen with no more than this
/// left has run out: its holder is dead, and no entry is coming.
constexpr base::Duration kDyingLease = 1s;
constexpr base::Duration kLongestPoll = kDyingLease / 2;

}  // namespace

FetchReply Fetch::run(const remote::Pipeline* pipeline) {
  if (!fleet_.problems.empty()) {
    note_miss(fleet_.trust.reads() ? store::MissReason::kRemoteFailed : store::MissReason::kNoTrust,
              fleet_.problems.front().what());
  }
  pipeline_ = pipeline;
  if (!fleet_.trust.reads() || search()) return std::move(reply_);
  pipeline_ = nullptr;  // Its answer will be out of date.

  choose_lease_remote();
  if (lease_remote_ == nullptr) return std::move(reply_);
  try {
    const Turn turn = await_turn();
    reply_.has_waited = turn == Turn::kOthersDone;
    // Even with the lease in hand: its last holder may have finished just after the first search.
    const bool found = turn != Turn::kNobody && try_remote(*lease_remote_);
    if (turn == Turn::kMine && !found) reply_.kind = ReplyKind::kLeased;
    if (turn == Turn::kMine && found) release_lease();
  } catch (const Failure& failure) {
    note_failure(*lease_remote_, failure);
  }
  return std::move(reply_);
}

bool Fetch::search() {
  for (unsigned i = request_.first_remote; i < fleet_.remotes.size(); ++i) {
    if (!try_remote(*fleet_.remotes[i])) continue;
    reply_.next_remote = (i + 1) % fleet_.remotes.size();
    return true;
  }
  return false;
}

bool Fetch::try_remote(Remote& remote) {
  base::Duration waited{};
  try {
    const std::optional<std::string> bytes = get(remote, request_.key, waited);
    if (!bytes) note_gain(remote, waited, {});
    if (!bytes) return false;
    Parcel parcel = fleet_.trust.open(*bytes, request_.key);
    // Unpacked here, so that a later remote gets its turn if this is no entry.
    const store::Entry entry = unpack_entry(parcel);
    if (asker_ == Asker::kGuess) reply_.errors.clear();  // Builds report the other remotes' faults.
    if (request_.wants_supplement && entry.machine_code.empty())
      waited += fetch_supplement(remote, entry);
    note_gain(remote, waited, entry.compile_time);
    reply_.kind = ReplyKind::kHit;
    reply_.key = parcel.key;
    reply_.entry = std::move(parcel.content);
    reply_.signature = std::move(parcel.signature);
    reply_.provenance = entry.provenance;
    return true;
  } catch (const Rejection& rejection) {
    note_gain(remote, waited, {});
    reply_.miss = {};  // It says more than another remote's failure does.
    note_miss(rejection.reason(), base::concat(remote.address().name, ": ", rejection.what()));
  } catch (const Failure& failure) {
    note_failure(remote, failure);
  }
  return false;
}

Answer Fetch::get(Remote& remote, const base::Digest& id, base::Duration& waited) {
  if (pipeline_ != nullptr && &remote == fleet_.remotes.front().get()) {
    if (std::optional<Answer> answer = pipeline_->join(id)) return *std::move(answer);
  }
  return asker_ == Asker::kGuess ? remote.guess(id) : remote.get(id, &waited);
}

void Fetch::note_gain(Remote& remote, base::Duration waited, base::Duration saved) const {
  if (asker_ == Asker::kBuild) remote.note_gain(waited, saved);
}

// The entry is a hit whatever becomes of this.
base::Duration Fetch::fetch_supplement(Remote& remote, const store::Entry& entry) {
  base::Duration waited{};
  try {
    const base::Digest id = store::supplement_id(request_.key, entry.created);
    if (const Answer bytes = get(remote, id, waited))
      reply_.supplement = store::encode_supplement(
          unpack_supplement(fleet_.trust.open(*bytes, id, Parcel::Kind::kSupplement)));
  } catch (const Rejection& rejection) {
    reply_.errors.push_back(base::concat(
        remote.address().name, ": the entry's supplement is not used: ", rejection.what()));
  } catch (const Failure& failure) {
    note_failure(remote, failure);
  }
  return waited;
}

// The first Redis that this host can upload to; failing that, the first that it can watch.
void Fetch::choose_lease_remote() {
  if (request_.lease == LeaseUse::kNone) return;
  for (const auto& each : fleet_.remotes) {
    Remote& remote = *each;
    if (!remote.has_leases() || failed_.contains(&remote)) continue;
    may_take_ =
        request_.lease == LeaseUse::kTake && fleet_.trust.uploads() && !remote.address().read_only;
    if (may_take_ || lease_remote_ == nullptr) lease_remote_ = &remote;
    if (may_take_) return;
  }
}

// Waits for one holder that finishes, not for a row of them: if that one left no entry, the build
// fails or cannot be shared, and taking turns would only make the fleet slower.
Fetch::Turn Fetch::await_turn() {
  const base::Stopwatch waited;
  for (;;) {
    if (may_take_ && lease_remote_->take_lease(lease_name(), holder_, kLeaseTerm)) {
      return Turn::kMine;
    }
    std::optional<base::Duration> last_seen;
    while (const auto left = lease_remote_->lease_time_left(lease_name())) {
      if (cancelled_ || waited.elapsed() >= request_.patience) return Turn::kNobody;
      last_seen = left;
      base::sleep_for(std::clamp<base::Duration>(waited.elapsed() / 8, 10ms, kLongestPoll));
    }
    if (!last_seen) return may_take_ ? Turn::kOthersDone : Turn::kNobody;
    if (*last_seen > kDyingLease || !may_take_) return Turn::kOthersDone;
  }
}

void Fetch::abandon_lease() {
  set_lease_term(kDyingLease);
}

void Fetch::set_lease_term(base::Duration term) {
  lease_remote_->set_lease_term(lease_name(), holder_, term);
}

void Fetch::note_miss(store::MissReason reason, const std::string& detail) {
  if (!reply_.miss.is_explained()) reply_.miss = {reason, detail};
}

void Fetch::note_failure(const Remote& remote, const Failure& failure) {
  failed_.insert(&remote);
  note_miss(store::MissReason::kRemoteFailed, failure.what());
  if (failure.kind() != Failure::Kind::kBackingOff) reply_.errors.emplace_back(failure.what());
}

std::optional<store::Order> fetch_order(remote::Fleet& fleet, const base::Digest& id) {
  for (const auto& remote : fleet.remotes) {
    try {
      if (const std::optional<std::string> bytes = remote->guess(id))
        return unpack_order(fleet.trust.open(*bytes, id, Parcel::Kind::kOrder));
    } catch (const base::Error&) {
      // The application's own fetches report what is wrong with a remote.
    }
  }
  return std::nullopt;
}

}  // namespace clkiln::service

#include "core/remote/transport/remote.hpp"

#include <future>
#include <thread>

#include "base/text.hpp"
#include "core/remote/transport/redis_router.hpp"
#include "settings/values.hpp"

namespace clkiln::remote {
namespace {

using namespace std::chrono_literals;

/// A remote is left alone this many times as long as it has lost, so one that stays mute or slow
/// takes a sixtieth of a host's time.
constexpr int kBackoffFactor = 60;
/// A reply within this part of the timeout is prompt.
constexpr int kPromptPart = 10;
/// Uploads hold up no build, and a server may take its time to store one.
constexpr int kUploadTimeouts = 2;
/// For a back end to notice by itself that its time is up.
constexpr base::Duration kGrace = 50ms;

}  // namespace

Remote::Remote(Address address, const store::Folder& folder, Backoff backoff)
    : address_(std::move(address)),
      backoff_(backoff),
      failed_(folder, address_.location_id(), backoff == Backoff::kRespect),
      slow_(folder, address_.location_id() + " slow", backoff == Backoff::kRespect),
      credentials_(address_),
      redis_nodes_(std::make_shared<KnownNodes>()) {}

// The work runs on a thread that can be left behind, because nothing interrupts a name lookup or
// a read from a network folder whose server has gone.
template <class Work>
auto Remote::attempt(Purpose purpose, const Credentials::Current& credentials, Work work) {
  std::unique_ptr<Backend> backend = take_backend(credentials);
  const auto allowance = std::make_shared<Allowance>(
      address_.timeout * (purpose == Purpose::kUpload ? kUploadTimeouts : 1));
  std::packaged_task task(
      [backend = std::move(backend), allowance, work = std::move(work)]() mutable {
        auto result = work(*backend, *allowance);
        return std::pair(std::move(result), std::move(backend));
      });
  auto future = task.get_future();
  std::thread(std::move(task)).detach();
  while (future.wait_for(allowance->left() + kGrace) != std::future_status::ready) {
    if (allowance->spent()) throw Failure::timeout();
  }
  auto [result, returned] = future.get();
  quickest_ = std::min(quickest_.load(), allowance->elapsed());
  if (backoff_ == Backoff::kIgnore) failed_.remove();
  const std::lock_guard lock(mutex_);
  idle_.emplace_back(credentials, std::move(returned));
  return std::move(result);
}

template <class Work>
auto Remote::call(Purpose purpose, const Work& work, base::Duration* waited) {
  refuse_while_backing_off(purpose);
  for (bool renewed = false;;) {
    base::Stopwatch watch;
    Credentials::Current credentials;
    try {
      credentials = purpose == Purpose::kGuess ? credentials_.await() : credentials_.get();
      watch = {};
      auto result = attempt(purpose, credentials, work);
      if (waited != nullptr) *waited = watch.elapsed();
      return result;
    } catch (const Failure& failure) {
      if (credentials && purpose != Purpose::kGuess && failure.blames_credentials()) {
        if (!std::exchange(renewed, true) && credentials_.give_up(credentials)) continue;
        credentials_.note_futile_renewal();
      }
      fail(failure, purpose, watch.elapsed());
    } catch (const std::exception& error) {
      fail(error, purpose, watch.elapsed());
    }
  }
}

std::unique_ptr<Backend> Remote::take_backend(const Credentials::Current& credentials) {
  for (const std::lock_guard lock(mutex_); !idle_.empty();) {
    auto [its_credentials, backend] = std::move(idle_.back());
    idle_.pop_back();
    if (its_credentials == credentials) return std::move(backend);
  }
  if (address_.protocol == Protocol::kRedis) return make_redis_backend(*credentials, redis_nodes_);
  if (address_.protocol == Protocol::kFolder) return make_folder_backend(*credentials);
  return make_http_backend(*credentials);
}

void Remote::fail(const std::exception& error, Purpose purpose, base::Duration cost) {
  const auto* failure = dynamic_cast<const Failure*>(&error);
  const auto* ours = dynamic_cast<const base::Error*>(&error);
  const Failure::Kind kind = failure != nullptr ? failure->kind() : Failure::Kind::kBroken;
  const std::string cause = ours != nullptr ? ours->cause() : error.what();
  // A prompt failure may concern only this entry, or only this user's credentials; and a server
  // that takes no uploads may still be read.
  const bool is_costly = kind == Failure::Kind::kTimeout ||
                         (purpose != Purpose::kUpload && cost > address_.timeout / kPromptPart);
  if (is_costly && purpose != Purpose::kGuess) failed_.set({cost * kBackoffFactor, cause});
  throw Failure(kind, base::concat(address_.name, ": ", cause),
                ours != nullptr ? ours->advice() : "");
}

base::Duration Remote::tolerated_loss() const {
  return std::min(address_.timeout * kBackoffFactor, kLongestBackoff / 2);
}

void Remote::note_gain(base::Duration waited, base::Duration saved) {
  const base::Duration lost = std::max(waited - address_.timeout / kPromptPart, base::Duration());
  // The compile time is another host's word, so it is bounded before any arithmetic.
  saved = std::clamp(saved, base::Duration(), kLongestBackoff);
  if (lost == saved) return;
  const std::lock_guard lock(mutex_);
  const BackoffNote::State before = slow_.get();
  const base::Duration balance = credit_ + saved - lost - before.left / kBackoffFactor;
  credit_ = std::clamp(balance, base::Duration(), kLongestBackoff);
  const base::Duration loss = std::max(-balance, base::Duration());
  if (loss == base::Duration() && before.left == base::Duration()) return;
  slow_.set({loss * kBackoffFactor,
             lost < saved ? before.cause
                          : base::concat("it took ", settings::rounded_duration(waited),
                                         " to answer, and has cost more time than it saved")});
}

void Remote::refuse_while_backing_off(Purpose purpose) const {
  BackoffNote::State state = failed_.get();
  std::string advice;
  if (state.left <= base::Duration() && (purpose == Purpose::kRead || purpose == Purpose::kGuess)) {
    state = slow_.get();
    state.left -= tolerated_loss();
    advice = "to wait for it all the same, raise its timeout";
  }
  if (state.left <= base::Duration()) return;
  throw Failure(Failure::Kind::kBackingOff,
                base::concat(address_.name, ": it is left alone for ",
                             settings::rounded_duration(state.left), " more, since ", state.cause),
                advice);
}

std::optional<std::string> Remote::get(const base::Digest& key, base::Duration* waited) {
  const auto work = [key](Backend& backend, Allowance& allowance) {
    return backend.get(base::to_hex(key), allowance);
  };
  return call(Purpose::kRead, work, waited);
}

Answer Remote::guess(const base::Digest& key) {
  return call(Purpose::kGuess, [key](Backend& backend, Allowance& allowance) {
    return backend.get(base::to_hex(key), allowance);
  });
}

void Remote::guess_in_turn(const std::vector<base::Digest>& keys, const TakeAnswer& take) {
  std::vector<std::string> names(keys.size());
  std::ranges::transform(keys, names.begin(), base::to_hex);
  call(Purpose::kGuess, [names, take](Backend& backend, Allowance& allowance) {
    backend.get_in_turn(names, take, allowance);
    return true;
  });
}

std::optional<bool> Remote::is_far() const {
  const base::Duration quickest = quickest_;
  return quickest == base::Duration::max() ? std::nullopt : std::optional(quickest > 15ms);
}

void Remote::close_idle_connections() {
  constexpr std::size_t kKept = 2;
  const std::lock_guard lock(mutex_);
  idle_.resize(std::min(idle_.size(), kKept));
}

void Remote::put(const base::Digest& key, std::string bytes) {
  if (bytes.size() > kMaxObjectSize) {
    throw Failure(Failure::Kind::kTooLarge,
                  address_.name + ": an entry of more than 128 MiB is not shared");
  }
  const auto shared = std::make_shared<const std::string>(std::move(bytes));
  call(Purpose::kUpload, [key, shared](Backend& backend, Allowance& allowance) {
    backend.put(base::to_hex(key), *shared, allowance);
    return true;
  });
}

bool Remote::take_lease(const base::Digest& key, const std::string& holder, base::Duration term) {
  return call(Purpose::kRead, [=](Backend& backend, Allowance& allowance) {
    return backend.leases()->take(base::to_hex(key), holder, term, allowance);
  });
}

void Remote::set_lease_term(const base::Digest& key, const std::string& holder,
                            base::Duration term) {
  call(Purpose::kKeepLease, [=](Backend& backend, Allowance& allowance) {
    backend.leases()->set_term(base::to_hex(key), holder, term, allowance);
    return true;
  });
}

std::optional<base::Duration> Remote::lease_time_left(const base::Digest& key) {
  return call(Purpose::kRead, [key](Backend& backend, Allowance& allowance) {
    return backend.leases()->time_left(base::to_hex(key), allowance);
  });
}

std::shared_ptr<Remote> shared_remote(const Address& address, const store::Folder& folder) {
  static std::mutex mutex;
  static std::vector<std::weak_ptr<Remote>> in_use;
  const std::lock_guard lock(mutex);
  std::erase_if(in_use, [](const auto& each) { return each.expired(); });
  for (const auto& each : in_use) {
    if (auto remote = each.lock(); remote && remote->address() == address) return remote;
  }
  auto remote = std::make_shared<Remote>(address, folder, Remote::Backoff::kRespect);
  in_use.push_back(remote);
  return remote;
}

}  // namespace clkiln::remote

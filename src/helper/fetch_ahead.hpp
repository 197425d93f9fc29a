// The fetch server's work ahead: it looks up the order beside an application's first entry, and
// then fetches and stores the entries that follow.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <set>
#include <thread>

#include "remote/fetch.hpp"
#include "store/order.hpp"
#include "store/store.hpp"

namespace clkiln::helper {

/// Thread-safe. It holds no lease: a build comes to the server as always, and joins a guess there
/// if that makes it wait for no other entry.
class FetchAhead {
 public:
  FetchAhead(store::Store& store, remote::Fleet& fleet) : store_(store), fleet_(fleet) {}

  /// Runs a build's fetch, unless a guess has got its entry.
  client::FetchReply answer(const client::FetchRequest& request, remote::Fetch& fetch);

 private:
  enum class State {
    kTaken,  ///< A build has asked for it, or a guess has in vain.
    kUnderWay,
    kStored,
  };

  /// The guesses for one order and one model of device.
  struct Pass {
    client::FetchRequest first;
    std::set<base::Digest> names;  ///< Those of the order, once it is known.
    int strays = 0;
    std::size_t connections = 0;  ///< For all guesses at once; zero until it is known.
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  void follow(const client::FetchRequest& request);
  void run(Pass& pass, const std::stop_token& stop) noexcept;
  std::optional<store::Order> find_order(Pass& pass);
  std::optional<store::Order> fetch_order_and_connect(Pass& pass);
  std::vector<base::Digest> keys_to_fetch(Pass& pass, const store::Order& order);
  void fetch_together(Pass& pass, std::vector<base::Digest> keys);
  void fetch_one(Pass& pass, const base::Digest& key, const remote::Pipeline& pipeline) noexcept;

  store::Store& store_;
  remote::Fleet& fleet_;
  std::atomic<std::uint64_t> bytes_fetched_ = 0;
  std::mutex mutex_;
  std::condition_variable landed_;
  std::map<base::Digest, State> states_;
  std::map<base::Digest, std::shared_ptr<const remote::Pipeline>> pipelines_;  ///< By key.
  std::map<base::Digest, Pass> passes_;  ///< Last, since their threads use all else.
};

}  // namespace clkiln::helper

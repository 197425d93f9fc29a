// Fetching ahead of one process: the order is looked up beside its first entry, and then the
// entries that follow are fetched and stored.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "core/service/fetch.hpp"
#include "core/store/store.hpp"

namespace clkiln::service {

/// Thread-safe. It holds no lease: a build comes to the service as always, and joins a guess there
/// if that makes it wait for no other entry.
class FetchAhead {
 public:
  FetchAhead(store::Store& store, remote::Fleet& fleet, os::ProcessId application)
      : store_(store), fleet_(fleet), application_(std::move(application)) {}

  /// Runs a build's fetch, unless a guess has got its entry.
  FetchReply answer(const FetchRequest& request, Fetch& fetch);
  /// Then its destructor would wait.
  [[nodiscard]] bool is_busy() const { return running_ > 0; }

 private:
  enum class State {
    kTaken,  ///< A build has asked for it, or a guess has in vain.
    kUnderWay,
    kStored,
  };

  /// The guesses for one order and one model of device.
  struct Pass {
    base::Digest first_key{};
    PlaceInOrder place;
    std::set<base::Digest> names;  ///< Those of the order, once it is known.
    int unexpected = 0;            ///< Programs in a row that are not among them.
    bool has_asked = false;        ///< For the order.
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  void follow(const base::Digest& key, const PlaceInOrder& place);
  void run(Pass& pass) noexcept;
  std::optional<store::Order> find_order(Pass& pass);
  std::vector<base::Digest> keys_to_fetch(const Pass& pass, const store::Order& order,
                                          unsigned candidate);
  std::size_t connections(const Pass& pass, std::size_t keys);
  void fetch_together(Pass& pass, std::vector<base::Digest> keys);
  /// Gives, for each of the keys, the last name that the pipeline asks for.
  std::vector<base::Digest> ask_for_supplements(remote::Pipeline& pipeline,
                                                std::vector<base::Digest> keys) const;
  void fetch_one(Pass& pass, const base::Digest& key, const remote::Pipeline& pipeline) noexcept;

  store::Store& store_;
  remote::Fleet& fleet_;
  os::ProcessId application_;
  std::atomic<std::uint64_t> bytes_fetched_ = 0;
  std::atomic<int> running_ = 0;
  std::mutex mutex_;
  std::condition_variable guess_ended_;
  std::map<base::Digest, State> states_;
  std::map<base::Digest, base::Digest> stored_as_;  ///< The key here of each that is kStored.
  std::map<base::Digest, std::shared_ptr<const remote::Pipeline>> pipelines_;  ///< By key.
  std::map<base::Digest, Pass> passes_;  ///< Last, since their threads use all else.
};

}  // namespace clkiln::service

#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <utility>

#include "os/mutex.hpp"

namespace clkiln::store {

/// A thread-safe map that drops what was used least recently once its items cost more than its
/// capacity. The newest item stays whatever it costs. `find` takes anything that `Hash` and `Equal`
/// do, and allocates nothing. Values are destroyed outside the lock, so they may call a driver.
template <class Key, class Value, class Hash = std::hash<Key>, class Equal = std::equal_to<>>
class Lru {
 public:
  explicit Lru(std::size_t capacity) : capacity_(capacity) {}

  template <class Probe>
  std::optional<Value> find(const Probe& probe) {
    const std::lock_guard lock(mutex_);
    if (items_.empty()) return std::nullopt;
    if (!Equal{}(items_.front().key, probe)) {  // The last one used is found without hashing.
      const auto found = index_.find(probe);
      if (found == index_.end()) return std::nullopt;
      items_.splice(items_.begin(), items_, *found);
    }
    return items_.front().value;
  }

  /// Replaces an item with the same key.
  void insert(Key key, Value value, std::size_t cost = 1) {
    Items fresh;
    fresh.push_back({std::move(key), std::move(value), cost});
    Items dropped;
    const std::lock_guard lock(mutex_);
    if (const auto old = index_.find(fresh.front().key); old != index_.end()) drop(*old, dropped);
    index_.insert(fresh.begin());
    items_.splice(items_.begin(), fresh);
    cost_ += cost;
    while (cost_ > capacity_ && items_.size() > 1) drop(std::prev(items_.end()), dropped);
  }

  template <class Probe>
  void erase(const Probe& probe) {
    Items dropped;
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(probe); found != index_.end()) drop(*found, dropped);
  }

  /// `matches(key, value)` runs under the lock.
  template <class Predicate>
  void erase_if(Predicate matches) {
    Items dropped;
    const std::lock_guard lock(mutex_);
    for (auto next = items_.begin(); next != items_.end();) {
      const auto item = next++;
      if (matches(item->key, item->value)) drop(item, dropped);
    }
  }

  void clear() {
    erase_if([](const Key&, const Value&) { return true; });
  }

  std::size_t size() {
    const std::lock_guard lock(mutex_);
    return items_.size();
  }

 private:
  struct Item {
    Key key;
    Value value;
    std::size_t cost;
  };
  using Items = std::list<Item>;
  using Position = typename Items::iterator;

  // The index holds positions only, and hashes and compares the keys that they lead to.
  static const Key& key_at(const Position& position) { return position->key; }
  template <class Probe>
  static const Probe& key_at(const Probe& probe) {
    return probe;
  }
  struct IndexHash {
    using is_transparent = void;
    std::size_t operator()(const auto& item) const { return Hash{}(key_at(item)); }
  };
  struct IndexEqual {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return Equal{}(key_at(a), key_at(b)); }
  };

  void drop(Position item, Items& dropped) {
    index_.erase(item);
    cost_ -= item->cost;
    dropped.splice(dropped.end(), items_, item);
  }

  os::Mutex mutex_;
  std::size_t capacity_;
  std::size_t cost_ = 0;
  Items items_;  // Most recently used first.
  std::unordered_set<Position, IndexHash, IndexEqual> index_;
};

}  // namespace clkiln::store

// The order in which this process builds its programs, which goes into the cache when it ends.
#pragma once

#include <memory>

#include "core/store/order.hpp"
#include "core/store/store.hpp"

namespace clkiln::engine {

/// Thread-safe. A process whose builds all hit locally leaves no order unless it records, so it
/// makes no system call here.
class OrderKeeper {
 public:
  explicit OrderKeeper(const settings::Settings& settings);
  OrderKeeper(const OrderKeeper&) = delete;
  OrderKeeper& operator=(const OrderKeeper&) = delete;
  ~OrderKeeper();

  /// Returns false for a program that is in the order already.
  bool add(store::Order::Program program, const base::Digest& name, bool is_here);
  /// Then the remotes may lack the order, too.
  void note_compile();
  /// Once a program has been added.
  [[nodiscard]] base::Digest id() const;

  struct Notes;

 private:
  std::shared_ptr<Notes> notes_;
};

/// Puts the orders of this process into their caches now, as its exit would.
void keep_orders() noexcept;

}  // namespace clkiln::engine

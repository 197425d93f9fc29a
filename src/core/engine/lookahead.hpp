// The application's side of working ahead. It notes each program in the order, has the service
// compile ahead once one has to be compiled, and tells it how far the application has come.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "core/engine/build.hpp"
#include "core/engine/order_keeper.hpp"
#include "core/store/store.hpp"
#include "os/mutex.hpp"

namespace clkiln::engine {

/// Thread-safe. It never waits for the service, and a fault only ends the guessing.
class Lookahead {
 public:
  explicit Lookahead(const store::Store& store);

  /// A build has come to this target, and has looked in memory and on disk. Gives its place unless
  /// it was there, or nothing can be done ahead.
  std::optional<service::PlaceInOrder> note(const Target& target);
  /// Nobody had its entry, so the application is about to compile it.
  void compile_ahead(const Target& target,
                     const std::function<std::optional<service::Device>()>& describe_device);
  /// The application has done so.
  void note_compile(const service::PlaceInOrder& place, base::Duration time);
  /// Ends the guessing in this process for good.
  void stop();

 private:
  struct Guessing {
    int tries = 0;
    bool is_started = false;
  };

  /// If it has been asked to compile ahead for that device.
  void tell(const service::Progress& progress);

  const store::Store& store_;
  std::optional<OrderKeeper> order_;  ///< None if the settings are against it.
  os::Mutex mutex_;
  std::map<base::Digest, Guessing> guessing_;  ///< By PlaceInOrder::device.
  std::set<base::Digest> expected_;            ///< The names in the order that is followed.
  int unexpected_ = 0;                         ///< Programs in a row that are not among them.
  bool has_stopped_ = false;
};

}  // namespace clkiln::engine

#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/place.hpp"
#include "api/result.hpp"
#include "api/source.hpp"
#include "engine/engine.hpp"

namespace clkiln::api {

/// The build of one source, with one set of options, for some devices of one context.
struct Order {
  std::string name;  ///< For messages; may be empty.
  cl_context context = nullptr;
  std::vector<cl_device_id> devices;
  Source source;
  std::optional<std::string> options;

  [[nodiscard]] key::Recipe recipe() const;
};

/// An order that is carried out once, by whichever thread needs it first. So nobody ever waits for
/// work that is itself waiting in a queue.
class Task {
 public:
  explicit Task(Order order) : order_(std::move(order)) {}

  [[nodiscard]] const Order& order() const { return order_; }
  /// An outcome for each device. Waits if another thread is at it.
  const std::vector<Outcome>& run(engine::Engine& engine, engine::Workers* workers = nullptr);

 private:
  const Order order_;
  std::mutex mutex_;
  std::vector<Outcome> outcomes_;
};

/// The same for devices that share entries. Zero for one that cannot be identified.
base::Digest device_model(engine::Engine& engine, cl_device_id device);

/// 'cannot build "axpy" for "the device": <why>'.
std::string problem_text(const cl::Dispatch& cl, std::string_view name, cl_device_id device,
                         std::string_view why);

}  // namespace clkiln::api

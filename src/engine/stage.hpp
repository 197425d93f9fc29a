// Making a worker's process see what the application saw when it built a recipe.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "engine/header_copy.hpp"
#include "engine/orders.hpp"

namespace clkiln::engine {

/// No entry can be made that is sure to be what the application's own compile would give.
struct Unwarmable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Enters the recipe's working folder if its headers are still as they were, and otherwise that of
/// a copy of them. Either way a new scan must find what the recipe states.
class Stage {
 public:
  /// `recipe` is the order's, or an input of it. Throws Unwarmable.
  Stage(const key::Recipe& recipe, const Order& order, const std::string& scratch);

  /// What to give the driver.
  [[nodiscard]] const key::Recipe& recipe() const { return recipe_; }
  /// Throws Unwarmable if a header has changed since.
  void confirm() const;
  /// What the driver said of `recipe`, with the paths that the application would have seen.
  [[nodiscard]] std::string restore_paths(const std::string& text) const;
  /// The same, with no trace of the scratch folder.
  [[nodiscard]] std::string restore_log(const std::string& log) const;

 private:
  key::Recipe recipe_;
  std::string scratch_;
  std::optional<HeaderCopy> copy_;
};

}  // namespace clkiln::engine

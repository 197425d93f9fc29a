// Making a worker's process see what the application saw when it built a recipe.
#pragma once

#include <optional>
#include <string>

#include "helper/drivers.hpp"
#include "helper/header_copy.hpp"
#include "key/includes.hpp"

namespace clkiln::helper {

/// Enters the recipe's working folder if its headers are still as they were, and otherwise that of
/// a copy of them. Either way a new scan must find what the recipe states.
class Sandbox {
 public:
  ///  Throws Unreproducible.
  Sandbox(const key::Recipe& recipe, client::Origin origin, const store::Symlinks& symlinks,
          const base::Path& scratch);

  /// What to give the driver.
  [[nodiscard]] const key::Recipe& recipe() const { return recipe_; }
  /// Throws Unreproducible if a header has been touched since.
  void confirm();
  /// What the driver said of `recipe`, with the paths that the application would have seen.
  [[nodiscard]] std::string restore_paths(const std::string& text) const;
  /// The same, with no trace of the scratch folder.
  [[nodiscard]] std::string restore_log(const std::string& log) const;

 private:
  key::Recipe recipe_;
  base::Path scratch_;
  std::optional<HeaderCopy> copy_;
  std::optional<key::IncludeWatch> headers_;
};

inline bool is_recorded(client::Origin origin) {
  return origin == client::Origin::kRecording || origin == client::Origin::kGuess;
}

/// A recording's recipe with the includes that today's scan finds among its files: another release
/// may have followed more of them. As it is if the scan comes to a file that was not recorded.
key::Recipe as_scanned_today(key::Recipe recipe, const store::Symlinks& symlinks,
                             const cl::Identity& device, const base::Path& scratch);

}  // namespace clkiln::helper

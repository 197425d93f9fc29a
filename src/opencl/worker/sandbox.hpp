// Making a worker's process see what the application saw when it built a recipe.
#pragma once

#include <optional>
#include <string>

#include "opencl/build/compile_request.hpp"
#include "opencl/scan/includes.hpp"
#include "opencl/worker/drivers.hpp"
#include "opencl/worker/header_copy.hpp"

namespace clkiln::worker {

/// Enters the recipe's working folder if its headers are still as they were, and otherwise that of
/// a copy of them. Either way a new scan must find what the recipe states.
class Sandbox {
 public:
  ///  Throws Unreproducible.
  Sandbox(const scan::Recipe& recipe, opencl::Origin origin, const opencl::Symlinks& symlinks,
          const base::Path& scratch);

  /// What to give the driver.
  [[nodiscard]] const scan::Recipe& recipe() const { return recipe_; }
  /// Throws Unreproducible if a header has been touched since.
  void confirm();
  /// What the driver said of `recipe`, with the paths that the application would have seen.
  [[nodiscard]] std::string restore_paths(const std::string& text) const;
  /// The same, with no trace of the scratch folder.
  [[nodiscard]] std::string restore_log(const std::string& log) const;

 private:
  scan::Recipe recipe_;
  base::Path scratch_;
  std::optional<HeaderCopy> copy_;
  std::optional<scan::IncludeWatch> headers_;
};

inline bool is_recorded(opencl::Origin origin) {
  return origin == opencl::Origin::kRecording || origin == opencl::Origin::kGuess;
}

/// A recording's recipe with the includes that today's scan finds among its files: another release
/// may have followed more of them. As it is if the scan comes to a file that was not recorded.
scan::Recipe as_scanned_today(scan::Recipe recipe, const opencl::Symlinks& symlinks,
                              const cl::Identity& device, const base::Path& scratch,
                              const settings::Settings& settings);

}  // namespace clkiln::worker

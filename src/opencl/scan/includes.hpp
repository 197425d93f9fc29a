#pragma once

#include "core/key/path_watch.hpp"
#include "core/store/disk.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::scan {

/// Follows the recipe's includes from the present working folder, through every branch that any
/// driver could take and into every place where it could look. Throws Bypass.
Includes scan_includes(const Recipe& recipe, bool keep_content);

/// Sets the recipe's includes in that way, and its tokens. A disk makes that quicker next time.
void scan_recipe(Recipe& recipe, bool keep_content, const store::Disk* disk = nullptr);

/// Whether two scans give the same key.
bool same_includes(const Includes& one, const Includes& other);

/// Whether the options by themselves make a driver look for a file. Throws Bypass, for a time macro
/// too.
bool options_look_for_files(const std::string& options);

/// Whether a new scan finds what the recipe holds.
bool includes_unchanged(const Recipe& recipe);

/// Made before a compile and asked after it, in the recipe's working folder.
class IncludeWatch {
 public:
  explicit IncludeWatch(const Recipe& recipe);

  /// Whether the headers were those of the recipe all along.
  [[nodiscard]] bool all_is_as_keyed();

 private:
  const Recipe& recipe_;
  std::optional<key::PathWatch> paths_;
};

}  // namespace clkiln::scan

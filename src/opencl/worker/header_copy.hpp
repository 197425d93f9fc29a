// A recording's headers, laid out below one folder as they once lay below "/".
#pragma once

#include <string>

#include "opencl/build/symlinks.hpp"
#include "opencl/scan/recipe.hpp"
#include "os/file.hpp"

namespace clkiln::worker {

/// Whatever the recipe and the symlinks say, nothing is written outside its own scratch folder.
class HeaderCopy {
 public:
  /// Throws base::Error if the headers cannot be laid out.
  HeaderCopy(const base::Path& parent, const scan::Recipe& recipe,
             const opencl::Symlinks& symlinks);

  /// The recipe with its working folder, its -I options and its source's absolute includes moved
  /// into the copy. Only a scan can tell whether that moved everything.
  [[nodiscard]] scan::Recipe redirect(const scan::Recipe& recipe) const;

  /// A log, or options, with the paths that the application would have seen.
  [[nodiscard]] std::string restore_paths(std::string text) const;

 private:
  os::ScratchFolder scratch_;
  base::Path root_;
  base::Path working_folder_;
  base::Path root_in_options_;
};

}  // namespace clkiln::worker

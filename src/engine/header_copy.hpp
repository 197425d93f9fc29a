// A recording's headers, laid out below one folder as they once lay below "/".
#pragma once

#include <string>

#include "base/file.hpp"
#include "engine/links.hpp"
#include "key/recipe.hpp"

namespace clkiln::engine {

/// Whatever the recipe and the links say, nothing is written outside its own scratch folder.
class HeaderCopy {
 public:
  /// Throws std::runtime_error if the headers cannot be laid out.
  HeaderCopy(const std::string& parent, const key::Recipe& recipe, const Links& links);

  /// The recipe with its working folder, its -I options and its source's absolute includes moved
  /// into the copy. Only a scan can tell whether that moved everything.
  [[nodiscard]] key::Recipe redirect(const key::Recipe& recipe) const;

  /// A log, or options, with the paths that the application would have seen.
  [[nodiscard]] std::string restore_paths(std::string text) const;

 private:
  base::ScratchFolder scratch_;
  std::string root_;
  std::string working_folder_;
  std::string root_in_options_;
};

}  // namespace clkiln::engine

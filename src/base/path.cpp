#include "base/path.hpp"

namespace clkiln::base {

Path parent_of(const Path& path) {
  Path parent = (path.has_filename() ? path : path.parent_path()).parent_path();
  return parent.empty() ? "." : parent;
}

}  // namespace clkiln::base

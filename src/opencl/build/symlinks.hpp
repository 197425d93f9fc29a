// The symlinks on the way to a recipe's headers. They decide where ".." leads, and which headers
// are one file to `#pragma once`.
#pragma once

#include <functional>
#include <map>

#include "base/bytes.hpp"
#include "base/path.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::opencl {

/// From a symlink to what it leads to; or from a header's second name, which may be a hard link, to
/// its first. Both paths are absolute, with no symlink, "." or ".." among their folders.
using Symlinks = std::map<base::Path, base::Path>;

/// Follows `path` from the root as the system would, and gives where it ends. `enter(step,
/// is_last)` is called with the path so far, and says where that leads.
base::Path walk(const base::Path& path,
                const std::function<base::Path(const base::Path&, bool)>& enter);

/// Those that lead to the headers of a resolved recipe and of its inputs, as they are now.
Symlinks find_symlinks(const scan::Recipe& recipe);

void write_symlinks(base::Writer& writer, const Symlinks& symlinks);
Symlinks read_symlinks(base::Reader& reader);

}  // namespace clkiln::opencl

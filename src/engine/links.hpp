// The links on the way to a recipe's headers. They decide where ".." leads, and which headers are
// one file to `#pragma once`.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "key/recipe.hpp"

namespace clkiln::engine {

/// From the place of a symbolic or hard link to the place that it leads to. A place is an absolute
/// path with no link, "." or ".." among its folders; the root's is empty.
using Links = std::map<std::string, std::string>;

/// Walks `path` from the root as the kernel would, and gives the place that it ends at.
/// `enter(place, is_last)` is called at each step, and says where that place leads.
std::string walk(std::string_view path,
                 const std::function<std::string(const std::string&, bool)>& enter);

/// The links that lead to the headers of a resolved recipe and of its inputs, as they are now.
Links find_links(const key::Recipe& recipe);

void write_links(base::Writer& writer, const Links& links);
Links read_links(base::Reader& reader);

}  // namespace clkiln::engine

#include "opencl/scan/include_variables.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"

namespace clkiln::scan {
namespace {

bool is_unscanned_file(const Recipe& recipe, const base::Path& path) {
  const auto info_of = [&](const base::Path& one) {
    return os::file_info(os::joined(recipe.working_folder, one));
  };
  const auto found = info_of(path);
  return found && found->type != os::FileInfo::Type::kFolder &&
         std::ranges::none_of(recipe.includes.lookups, [&](const Lookup& lookup) {
           const auto scanned = lookup.digest ? info_of(lookup.path) : std::nullopt;
           return scanned && scanned->id == found->id;
         });
}

}  // namespace

// The scan tries every name in the working folder, so each is among its relative paths.
void check_include_variables(const Recipe& recipe, const cl::Identity& device) {
  for (const auto& [name, folders] : device.variables) {
    if (!cl::is_listed(device.quirks->include_variables, name)) continue;
    for (const std::string_view folder : base::split(folders, os::kListSeparator)) {
      for (const Lookup& lookup : recipe.includes.lookups) {
        const base::Path path = base::Path(folder) / lookup.path;
        if (base::Path(lookup.path).is_absolute() || !is_unscanned_file(recipe, path)) continue;
        throw key::Bypass(key::Reason::kDriverEnvironment, base::concat(name, " leads to ", path));
      }
    }
  }
}

}  // namespace clkiln::scan

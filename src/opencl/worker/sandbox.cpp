#include "opencl/worker/sandbox.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "opencl/scan/key.hpp"
#include "os/file.hpp"

namespace clkiln::worker {
namespace {

/// Some drivers write embedded headers to disk, under the names that they are given.
void check_embedded_names(const scan::Recipe& recipe) {
  for (const scan::EmbeddedHeader& header : recipe.headers) {
    const base::Path name = header.name.c_str();  // As far as the driver reads it.
    if (name.has_root_path() || std::ranges::count(name, "..") != 0) {
      throw Unreproducible(base::concat("the name of embedded header \"", name,
                                        "\" leads out of the folder that a driver writes it to"));
    }
  }
}

/// Enters the recipe's working folder, and gives what is not as stated there; empty if all is.
std::string enter_and_compare(const scan::Recipe& recipe) {
  if (!os::try_working_folder(recipe.working_folder))
    return base::concat("cannot enter ", recipe.working_folder);
  scan::Includes found;
  try {
    found = scan::scan_includes(recipe, false);
  } catch (const key::Bypass& bypass) {
    return base::concat(text_of(bypass.reason()).cause, ": ", bypass.what());
  }
  const scan::Includes& stated = recipe.includes;
  if (scan::same_includes(found, stated)) return {};
  const auto differing = std::ranges::mismatch(stated.lookups, found.lookups, {},
                                               &scan::Lookup::digest, &scan::Lookup::digest);
  if (differing.in1 == stated.lookups.end()) return "the includes lead to other files";
  return differing.in1->path + " is not as it was";
}

}  // namespace

Sandbox::Sandbox(const scan::Recipe& recipe, opencl::Origin origin,
                 const opencl::Symlinks& symlinks, const base::Path& scratch)
    : recipe_(recipe), scratch_(scratch) {
  if (is_recorded(origin)) check_embedded_names(recipe);
  const std::string difference = enter_and_compare(recipe);
  if (difference.empty()) {
    headers_.emplace(recipe_);
    return;
  }
  if (!is_recorded(origin)) throw Unreproducible(difference);
  if (recipe.includes.paths_matter) {
    throw Unreproducible(
        "__FILE__ or -g puts paths into the code, so its files must be in place: " + difference);
  }

  try {
    recipe_ = copy_.emplace(scratch, recipe, symlinks).redirect(recipe);
  } catch (const base::Error& error) {
    const auto* refusal = dynamic_cast<const os::Error*>(&error);
    if (refusal != nullptr && refusal->means_no_room()) throw;  // The task stays for later.
    throw Unreproducible(base::concat("its headers cannot be laid out: ", error.what()));
  }
  if (const std::string still = enter_and_compare(recipe_); !still.empty()) {
    throw Unreproducible("a copy cannot stand in for its files: " + restore_paths(still));
  }
  headers_.emplace(recipe_);
}

void Sandbox::confirm() {
  if (!headers_->all_is_as_keyed()) throw Unreproducible("a header changed during the compile");
}

std::string Sandbox::restore_paths(const std::string& text) const {
  return copy_ ? copy_->restore_paths(text) : text;
}

std::string Sandbox::restore_log(const std::string& log) const {
  // A driver may name its own temporary copy of the source, which lay in its private cache.
  return base::without(restore_paths(log), (scratch_ / "").string());
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the application nests its libraries.
scan::Recipe as_scanned_today(scan::Recipe recipe, const opencl::Symlinks& symlinks,
                              const cl::Identity& device, const base::Path& scratch,
                              const settings::Settings& settings) {
  for (scan::RecipePtr& input : recipe.inputs)
    input = std::make_shared<scan::Recipe>(
        as_scanned_today(*input, symlinks, device, scratch, settings));
  recipe.tokens.reset();

  std::set<std::pair<std::string, std::optional<base::Digest>>> recorded;
  for (const scan::Lookup& lookup : recipe.includes.lookups)
    recorded.emplace(lookup.path, lookup.digest);
  const base::Path working_folder = os::working_folder();
  // A Sandbox meets a failure again, and reports it.
  store::log_failure(settings, "scanning a recording: ", [&] {
    std::optional<HeaderCopy> copy;
    scan::Recipe moved =
        recorded.empty() ? recipe : copy.emplace(scratch, recipe, symlinks).redirect(recipe);
    scan::set_driver(moved, device);
    if (copy) os::set_working_folder(moved.working_folder);
    scan::scan_recipe(moved, true);
    scan::Includes& found = moved.includes;
    if (!copy && !found.lookups.empty()) return;
    for (scan::Lookup& lookup : found.lookups) lookup.path = copy->restore_paths(lookup.path);
    if (std::ranges::all_of(found.lookups, [&](const scan::Lookup& lookup) {
          return recorded.contains({lookup.path, lookup.digest});
        })) {
      recipe.includes = std::move(found);
      recipe.tokens = moved.tokens;
      recipe.device_macros = moved.device_macros;
      scan::choose_what_is_keyed(recipe);
    }
  });
  os::try_working_folder(working_folder);
  return recipe;
}

}  // namespace clkiln::worker

#include "cli/run/way_in.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "base/file.hpp"
#include "base/install.hpp"
#include "base/linker.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "cl/loader_search.hpp"
#include "engine/helper.hpp"

namespace clkiln::cli {
namespace {

constexpr const char* kLayerFile = "libclkiln-layer.so";
constexpr const char* kShimFile = "libclkiln-shim.so";

/// The path of a module that is to go into a list with these separators.
std::string listable_module(const std::string& name, std::string_view separators) {
  std::string path = base::installed_module(name);
  if (path.empty()) throw std::runtime_error(name + " is missing; install clkiln again");
  if (path.find_first_of(separators) != std::string::npos) {
    throw std::runtime_error(base::concat(path, " cannot go in a search path; move it to a path ",
                                          "without any of \"", separators, "\""));
  }
  return path;
}

/// The loader calls the last layer first, so the others stay between clkiln and the driver.
std::string with_layer_last(std::string_view layers) {
  std::string list;
  for (const std::string_view other : base::split(layers, ":")) {
    if (base::file_name_of(other) != kLayerFile) list += base::concat(other, ":");
  }
  return list + listable_module(kLayerFile, ":");
}

/// The rest stays as it is: an empty item in LD_LIBRARY_PATH has a meaning.
std::string with_first(const std::string& item, const char* variable) {
  const std::string list = base::get_variable(variable).value_or("");
  if (list.empty()) return item;
  return (list + ":").starts_with(item + ":") ? list : base::concat(item, ":", list);
}

base::Linkage linkage_of_command(const std::string& program) {
  if (program.empty()) return {};
  if (base::contains(program, "/")) return base::linkage_of(program);
  const std::string folders = base::get_variable("PATH").value_or("");
  for (const std::string_view folder : base::split(folders, ":")) {
    const std::string path = base::join_path(folder, program);
    if (base::can_execute(path)) return base::linkage_of(path);
  }
  return {};
}

/// Its children may not share the command's own search path, so the system's loader counts too.
bool would_ignore_layers(const base::Linkage& linkage) {
  std::vector<std::string> loaders;
  const auto add = [&](const base::Linkage& searcher) {
    for (const std::string_view name : cl::kLoaderNames) {
      const std::string loader = cl::find_loader(name, searcher);
      if (!loader.empty()) loaders.push_back(base::real_path(loader));
    }
  };
  add({});
  if (!linkage.rpath.empty() || !linkage.runpath.empty()) add(linkage);
  loaders.erase(std::unique(loaders.begin(), loaders.end()), loaders.end());
  return !std::ranges::all_of(loaders, cl::takes_layers);
}

/// Only a preloaded library comes before an RPATH. Nothing may come before AddressSanitizer.
bool needs_preloading(const base::Linkage& linkage) {
  const auto holds_loader = [](const std::string& folder) {
    return std::ranges::any_of(cl::kLoaderNames, [&](std::string_view name) {
      return !base::linkage_of(base::join_path(folder, name)).needed.empty();
    });
  };
  const auto is_sanitizer = [](const std::string& name) { return name.starts_with("libasan."); };
  return std::ranges::any_of(linkage.rpath, holds_loader) &&
         std::ranges::none_of(linkage.needed, is_sanitizer);
}

void add_shim(const base::Linkage& linkage, base::Environment& variables) {
  const std::string shim = listable_module(base::concat("shim/", kShimFile), ":;");
  variables["LD_LIBRARY_PATH"] = with_first(base::parent_of(shim), "LD_LIBRARY_PATH");
  if (needs_preloading(linkage)) {
    // A space would split the path; the bare name is found on LD_LIBRARY_PATH.
    variables["LD_PRELOAD"] =
        with_first(base::contains(shim, " ") ? kShimFile : shim, "LD_PRELOAD");
  }
}

}  // namespace

base::Environment way_in(std::string_view via, const std::string& program) {
  base::Environment variables;
  std::string layers = base::get_variable("OPENCL_LAYERS").value_or("");
  if (via != "shim") variables["OPENCL_LAYERS"] = layers = with_layer_last(layers);
  if (!layers.empty()) variables[engine::kLayerListVariable] = layers;
  if (via == "layer") return variables;
  const base::Linkage linkage = linkage_of_command(program);
  if (via == "shim" || would_ignore_layers(linkage)) add_shim(linkage, variables);
  return variables;
}

}  // namespace clkiln::cli

#include "cli/run/interception.hpp"

#include <algorithm>
#include <vector>

#include "base/path.hpp"
#include "base/text.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/cl/loader_search.hpp"
#include "os/file.hpp"
#include "os/foreground.hpp"
#include "os/module.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "os/text.hpp"

namespace clkiln::cli {
namespace {

constexpr const char* kShimFile = "libclkiln-shim.so";

/// `name` in the folder of the layer and the shim; empty if it is missing.
base::Path installed_module(const std::string& name) {
  const base::Path programs = base::parent_of(os::program_path());
  // An installation's layout, the build tree's, and a wheel's.
  for (const char* way : {CLKILN_BIN_TO_LIB, "../lib", "../libexec"}) {
    base::Path path = os::real_path(programs / way) / "clkiln" / name;
    if (os::file_info(path)) return path;
  }
  return os::file_info(programs / name) ? programs / name : base::Path();  // As DLLs are.
}

/// The path of a module that is to go into a list with these separators.
std::string listable_module(const std::string& name, std::string_view separators) {
  std::string path = os::name_for_loader(installed_module(name));
  if (path.empty()) throw base::Error(name + " is missing; install clkiln again");
  if (path.find_first_of(separators) != std::string::npos) {
    throw base::Error(base::concat(path, " cannot go in a search path; move it to a path ",
                                   "without any of \"", separators, "\""));
  }
  return path;
}

/// The loader calls the last layer first, so the others stay between clkiln and the driver.
std::string with_layer_last(std::string_view layers) {
  std::string list;
  for (const std::string_view other : base::split(layers, os::kListSeparator)) {
    if (base::file_name_of(other) != os::kLayerFile)
      list += base::concat(other, os::kListSeparator);
  }
  return list + layer_path();
}

/// The rest stays as it is: an empty item in LD_LIBRARY_PATH has a meaning.
std::string with_first(const std::string& item, const char* variable) {
  const std::string list = os::get_variable(variable).value_or("");
  if (list.empty()) return item;
  return (list + ":").starts_with(item + ":") ? list : base::concat(item, ":", list);
}

/// Its children may not share the command's own search path, so the system's loader counts too.
bool would_ignore_layers(const os::Linkage& linkage) {
  std::vector<base::Path> loaders;
  const auto add = [&](const os::Linkage& searcher) {
    for (const std::string_view name : os::kLoaderNames) {
      const base::Path loader = cl::find_loader(name, searcher);
      if (!loader.empty()) loaders.push_back(os::real_path(loader));
    }
  };
  add({});
  if (!linkage.rpath.empty() || !linkage.runpath.empty()) add(linkage);
  loaders.erase(std::unique(loaders.begin(), loaders.end()), loaders.end());
  return !std::ranges::all_of(loaders, cl::takes_layers);
}

/// Only a preloaded library comes before an RPATH. Nothing may come before AddressSanitizer.
bool needs_preloading(const os::Linkage& linkage) {
  const auto holds_loader = [](const base::Path& folder) {
    return std::ranges::any_of(os::kLoaderNames, [&](std::string_view name) {
      return !os::linkage_of(folder / name).needed.empty();
    });
  };
  const auto is_sanitizer = [](const std::string& name) { return name.starts_with("libasan."); };
  return std::ranges::any_of(linkage.rpath, holds_loader) &&
         std::ranges::none_of(linkage.needed, is_sanitizer);
}

void add_shim(const os::Linkage& linkage, os::Environment& variables) {
  const std::string shim = listable_module(base::concat("shim/", kShimFile), ":;");
  variables["LD_LIBRARY_PATH"] = with_first(base::parent_of(shim).string(), "LD_LIBRARY_PATH");
  if (needs_preloading(linkage)) {
    // A space would split the path; the bare name is found on LD_LIBRARY_PATH.
    variables["LD_PRELOAD"] =
        with_first(base::contains(shim, " ") ? kShimFile : shim, "LD_PRELOAD");
  }
}

}  // namespace

std::string layer_path() {
  return listable_module(std::string(os::kLayerFile), os::kListSeparator);
}

std::optional<base::Error> obstacle_to_layer(const std::string& program) {
  const base::Path loader =
      cl::find_loader(os::kLoaderNames.front(), os::linkage_of(os::find_program(program)));
  if (!loader.empty() && !cl::takes_layers(loader)) {
    return base::Error(base::concat(loader, " ignores OpenCL layers"),
                       "update the graphics driver, which brings the loader; programs that use "
                       "clkiln's library need no layer");
  }
  if (!os::is_elevated()) return std::nullopt;
  return base::Error("this process is elevated, so the loader ignores OPENCL_LAYERS",
                     "use a terminal that is not an administrator's, or register the layer as "
                     "docs/windows.md says");
}

os::Environment interception_variables(std::string_view via, const std::string& program) {
  if (!os::kHasShim && via == "shim") {
    throw base::Error(base::concat("the shim is not available on ", os::kSystemName),
                      "leave out --via");
  }
  os::Environment variables;
  std::string layers = os::get_variable("OPENCL_LAYERS").value_or("");
  if (via != "shim") variables["OPENCL_LAYERS"] = layers = with_layer_last(layers);
  if (!layers.empty()) variables[opencl::kLayerListVariable] = layers;
  if (!os::kHasShim || via == "layer") return variables;
  const os::Linkage linkage = os::linkage_of(os::find_program(program));
  if (via == "shim" || would_ignore_layers(linkage)) add_shim(linkage, variables);
  return variables;
}

void add_nvrtc_front(os::Environment& variables) {
  if (!kHasNvrtcFront) return;
  const auto add_last = [&](const char* name, const std::string& item) {
    const std::string list =
        variables.contains(name) ? variables[name] : os::get_variable(name).value_or("");
    const bool has_it = base::contains(base::concat(":", list, ":"), base::concat(":", item, ":"));
    variables[name] = has_it ? list : base::concat(list, list.empty() ? "" : ":", item);
  };
  // The dynamic linker fills in the platform.
  const std::string folder =
      (base::parent_of(listable_module("libclkiln-nvrtc.so", ":;")) / "preload/$PLATFORM").string();
  // A space would split the path; the bare name is found on LD_LIBRARY_PATH.
  const bool has_space = base::contains(folder, " ");
  if (has_space) add_last("LD_LIBRARY_PATH", folder);
  add_last("LD_PRELOAD", base::concat(has_space ? "" : folder + "/", "libclkiln-preload.so"));
  // The library says the same, but a program may have defaults of its own.
  add_last("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace clkiln::cli

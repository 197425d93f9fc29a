#include "opencl/cl/loader_search.hpp"

#include <atomic>

#include "base/once.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace clkiln::cl {
namespace {

/// The shim's other names are symlinks, or copies where they came in a wheel.
bool is_shim(const base::Path& loader) {
  return os::file_info(base::parent_of(os::real_path(loader)) / "libclkiln-shim.so").has_value();
}

std::atomic<bool> has_found_layers = false;

struct Layers {
  std::vector<base::Path> as_named;
  std::vector<base::Path> absolute;
};

Layers loaded_layers() {
  constexpr const char* kFunction = "clGetLayerInfo";
  Layers layers;
  for (const os::Library& layer : os::Library::with_function(kFunction)) {
    base::Path path = os::library_holding(layer.symbol(kFunction));
    if (base::file_name_of(os::real_path(path)) == os::kLayerFile) continue;
    layers.absolute.push_back(os::joined(os::working_folder(), path));
    layers.as_named.push_back(std::move(path));
  }
  has_found_layers = true;
  return layers;
}

const Layers& first_layers() {
  return base::made_once([] { return loaded_layers(); });
}

}  // namespace

base::Path find_loader(std::string_view name, const os::Linkage& linkage) {
  for (const base::Path& path : os::library_candidates(name, linkage)) {
    if (!is_shim(path)) return path;
  }
  return {};
}

base::Path loaded_loader() {
  return os::LoadedLibraries().first_named("libOpenCL");  // A Python wheel adds to the name.
}

bool takes_layers(const base::Path& loader) {
  constexpr std::size_t kMaxLoaderSize = std::size_t{64} << 20;
  const std::string bytes = os::read_if_readable(loader, kMaxLoaderSize);
  return base::contains(bytes, "OPENCL_LAYERS") && base::contains(bytes, "clInitLayer");
}

const std::vector<base::Path>& layers_below() {
  return first_layers().as_named;
}

const std::vector<base::Path>& layers_for_a_worker() {
  return first_layers().absolute;
}

bool layers_are_known() {
  return has_found_layers;
}

}  // namespace clkiln::cl

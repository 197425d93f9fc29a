#include "opencl/cl/layers.hpp"

#include <atomic>

#include "base/once.hpp"
#include "os/file.hpp"
#include "os/module.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"

namespace clkiln::cl {
namespace {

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

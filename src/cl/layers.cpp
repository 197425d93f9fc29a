#include "cl/layers.hpp"

#include <atomic>

#include "base/once.hpp"
#include "os/module.hpp"
#include "os/system.hpp"

namespace clkiln::cl {
namespace {

std::atomic<bool> has_found_layers = false;

std::vector<base::Path> loaded_layers() {
  constexpr const char* kFunction = "clGetLayerInfo";
  std::vector<base::Path> layers;
  for (const os::Library& layer : os::Library::with_function(kFunction)) {
    base::Path path = os::library_holding(layer.symbol(kFunction));
    if (base::file_name_of(os::real_path(path)) != os::kLayerFile)
      layers.push_back(std::move(path));
  }
  has_found_layers = true;
  return layers;
}

}  // namespace

const std::vector<base::Path>& layers_below() {
  return base::made_once([] { return loaded_layers(); });
}

bool layers_are_known() {
  return has_found_layers;
}

}  // namespace clkiln::cl

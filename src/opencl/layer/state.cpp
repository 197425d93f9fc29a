#include "opencl/layer/state.hpp"

#include "base/once.hpp"
#include "settings/settings.hpp"

namespace clkiln::layer {

Registry& registry() {
  return base::made_once([] { return Registry(); });
}

opencl::Builder& the_engine() {
  return base::made_once([] { return opencl::Builder(next, settings::load_settings()); });
}

}  // namespace clkiln::layer

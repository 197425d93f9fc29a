#include "layer/state.hpp"

#include "base/once.hpp"
#include "base/settings.hpp"

namespace clkiln::layer {

Registry& registry() {
  return base::made_once([] { return Registry(); });
}

engine::Engine& the_engine() {
  return base::made_once([] { return engine::Engine(next, base::load_settings()); });
}

}  // namespace clkiln::layer

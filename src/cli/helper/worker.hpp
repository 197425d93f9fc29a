// The other end of engine::Workers. A worker is two processes: a compiler, which loads the drivers
// and may crash or hang, and its keeper, which does neither. Both return an exit status.
#pragma once

#include <string>

#include "base/settings.hpp"

namespace clkiln::cli {

/// Reports the compiler's crash, ends it once the client has hung up, and removes its files.
int keep_compiler(const base::Settings& settings);

/// Carries out orders, with `scratch` for its files.
int serve_orders(const base::Settings& settings, const std::string& scratch);

}  // namespace clkiln::cli

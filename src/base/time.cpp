#include "base/time.hpp"

#include <thread>

namespace clkiln::base {

void sleep_for(Duration duration) {
  std::this_thread::sleep_for(duration);
}

}  // namespace clkiln::base

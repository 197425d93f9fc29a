#include "base/errand.hpp"

#include <system_error>

#include "base/signals.hpp"

namespace clkiln::base {

Errand::Errand(const std::function<void()>& work) {
  const auto guarded = [work] {
    try {
      work();
    } catch (const std::exception&) {
      // It would end the application.
    }
  };
  try {
    const AllSignalsBlocked blocked;
    thread_ = std::thread(guarded);
  } catch (const std::system_error&) {
    guarded();
  }
}

Errand::~Errand() {
  if (thread_.joinable()) thread_.join();
}

}  // namespace clkiln::base

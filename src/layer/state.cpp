#include "layer/state.hpp"

#include <atomic>
#include <memory>

#include "base/settings.hpp"

namespace clkiln::layer {
namespace {

/// Unlike the guard of a static variable, this has no lock that a forked child could inherit.
template <class T, class Make>
T& made_once(std::atomic<T*>& slot, Make make) {
  T* existing = slot.load();
  if (existing != nullptr) return *existing;
  std::unique_ptr<T> made = make();
  return slot.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

}  // namespace

Registry& registry() {
  static std::atomic<Registry*> slot;
  return made_once(slot, [] { return std::make_unique<Registry>(); });
}

engine::Engine& the_engine() {
  static std::atomic<engine::Engine*> slot;
  return made_once(slot,
                   [] { return std::make_unique<engine::Engine>(next, base::load_settings()); });
}

}  // namespace clkiln::layer

#pragma once

#include <atomic>
#include <memory>

namespace clkiln::base {

/// What the lambda `make` returns, made at the first call and never destroyed: other threads
/// outlive `exit`. Unlike a static variable, it has no guard that a forked child could find locked;
/// threads that race each make one, and all but one are dropped.
template <class Make>
auto& made_once(Make make) {
  using Value = decltype(make());
  static std::atomic<Value*> slot = nullptr;
  Value* existing = slot.load();
  if (existing != nullptr) return *existing;
  std::unique_ptr<Value> made(new Value(make()));  // Not make_unique: it may be immovable.
  return slot.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

}  // namespace clkiln::base

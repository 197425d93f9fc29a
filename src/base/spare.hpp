#pragma once

#include <atomic>
#include <memory>

namespace clkiln::base {

/// Keeps one object that is dear to make from one use to the next. It has no lock that a forked
/// child could inherit, and no destructor, so it can be a global.
template <class T, class Delete = std::default_delete<T>>
class Spare {
 public:
  using Owned = std::unique_ptr<T, Delete>;

  /// Null at first, and while another thread has it.
  Owned take() { return Owned(kept_.exchange(nullptr)); }
  void keep(Owned object) { const Owned displaced(kept_.exchange(object.release())); }

 private:
  std::atomic<T*> kept_ = nullptr;
};

}  // namespace clkiln::base

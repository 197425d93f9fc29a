#include "remote/crowd.hpp"

#include <exception>
#include <utility>

#include "base/text.hpp"
#include "remote/failure.hpp"

namespace clkiln::remote {

Crowd::Member::Member(Crowd& crowd, std::string_view server) : crowd_(crowd) {
  constexpr int kBesideFirstEntry = 2;  // The order and the supplement.
  const std::lock_guard lock(crowd.mutex_);
  if (crowd.is_dispersed_) {
    throw Failure(Failure::Kind::kBackingOff,
                  base::concat(server, ": it failed under many requests at once"));
  }
  if (++crowd.size_ > kBesideFirstEntry) crowd.has_been_large_ = true;
}

Crowd::Member::~Member() {
  const std::lock_guard lock(crowd_.mutex_);
  --crowd_.size_;
  if (std::uncaught_exceptions() > 0) crowd_.has_failed_ = true;
  crowd_.left_.notify_all();
}

bool Crowd::disperse(base::Duration patience) {
  std::unique_lock lock(mutex_);
  const bool may_be_to_blame = has_been_large_ && (size_ > 0 || has_failed_);
  if (!may_be_to_blame || std::exchange(is_dispersed_, true)) return false;
  left_.wait_for(lock, patience, [&] { return size_ == 0; });
  return true;
}

}  // namespace clkiln::remote
